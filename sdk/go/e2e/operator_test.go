package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/tree"
)

type controlPlane struct {
	url, kubeconfig string
	client          *http.Client
}

func startControlPlane(t *testing.T) controlPlane {
	a, folder := newAuthority(t), t.TempDir()
	serving, admin := a.issue("apiserver"), a.issue("admin", "system:masters")
	etcd, peer, address := "http://"+freeAddress(), "http://"+freeAddress(), freeAddress()
	_, port, _ := net.SplitHostPort(address)
	start(t, exec.Command("etcd", "--data-dir="+filepath.Join(folder, "etcd"), "--unsafe-no-fsync", "--listen-client-urls="+etcd,
		"--advertise-client-urls="+etcd, "--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer))
	start(t, exec.Command("kube-apiserver", "--etcd-servers="+etcd, "--secure-port="+port, "--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file="+serving.cert(), "--tls-private-key-file="+serving.key(), "--client-ca-file="+serving.ca(),
		"--service-account-key-file="+serving.cert(), "--service-account-signing-key-file="+serving.key(),
		"--service-account-issuer=https://"+address, "--authorization-mode=RBAC"))
	plane := controlPlane{"https://" + address, filepath.Join(folder, "kubeconfig"), admin.client()}
	check(os.WriteFile(plane.kubeconfig, fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Config", "current-context": "a",
		"clusters": [{"name": "a", "cluster": {"server": %q, "certificate-authority": %q}}],
		"users": [{"name": "a", "user": {"client-certificate": %q, "client-key": %q}}],
		"contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}]}`, plane.url, admin.ca(), admin.cert(), admin.key()), 0o600))
	eventually(t, "the API server is ready", func() bool {
		return statusOf(plane.client, plane.url+"/readyz") == 200 && statusOf(plane.client, plane.url+"/api/v1/namespaces/default") == 200
	})
	kubectl := exec.Command("kubectl", "apply", "--server-side", "-f", "-")
	kubectl.Stdin = strings.NewReader(start(t, binary(t, "crds")).exits(0))
	start(t, kubectl, "KUBECONFIG="+plane.kubeconfig, "KUBECACHEDIR="+folder, "KUBERC=off").exits(0)
	return plane
}

func (c controlPlane) do(method, path, body string) string {
	status, answer := send(c.client, method, c.url+"/api/v1/namespaces/default/"+path, http.Header{"Content-Type": {"application/json"}}, body)
	return fmt.Sprint(status, " ", string(answer))
}

func TestAnOperatorRunsBehindARealWatcher(t *testing.T) {
	t.Parallel()
	plane, a, address := startControlPlane(t), newAuthority(t), freeAddress()
	backend := startBackend(t, "operator", append(a.issue("operator").variables(), "POSTERN_WATCHER=https://"+address, "KUBECONFIG="+plane.kubeconfig)...)
	module := filepath.Join(t.TempDir(), "postern.yaml")
	check(os.WriteFile(module, []byte("{apiVersion: postern.dev/v1, kind: Module, metadata: {name: operator}}"), 0o600))
	start(t, binary(t, "watcher", "-p", module, "--listen", address, "--namespace", "default", "--evaluator", "operator=https://"+backend.address("grpc")),
		append(a.issue("watcher").variables(), "KUBECONFIG="+plane.kubeconfig)...).address("grpc")
	store := pb.NewStoreClient(dial(t, address, grpc.WithTransportCredentials(credentials.NewTLS(a.issue("admin").config()))))
	holds := func(key, value string) {
		t.Helper()
		eventually(t, key+" is "+value, func() bool {
			answer, _ := store.Get(t.Context(), &pb.GetRequest{Capability: "ledger", Key: key})
			return answer.GetEntry().GetValue() == value
		})
	}
	holds("ready", "yes")

	contains(t, plane.do("POST", "configmaps", `{"metadata": {"name": "one", "labels": {"ledger": "yes"}}}`), "201 ")
	holds("watched/CREATE", "one")
	holds("secret", "absent")
	contains(t, plane.do("POST", "secrets", `{"metadata": {"name": "source"}, "stringData": {"value": "read"}}`), "201 ")
	holds("secret", "read")
	contains(t, plane.do("DELETE", "secrets/source", ""), "200 ")
	holds("secret", "absent")

	eventually(t, "it has the finalizer", func() bool { return strings.Contains(plane.do("GET", "configmaps/one", ""), "example.com/ledger") })
	plane.do("DELETE", "configmaps/one", "")
	holds("held", "yes")
	contains(t, plane.do("GET", "configmaps/one", ""), "200 ", "deletionTimestamp")
	must(store.Set(t.Context(), &pb.SetRequest{Capability: "ledger", Key: "released", Value: "yes"}))
	eventually(t, "it is gone", func() bool { return strings.HasPrefix(plane.do("GET", "configmaps/one", ""), "404 ") })
	holds("watched/DELETE", "one")
	holds("run", "2 false")

	shows := func(path, text string) {
		t.Helper()
		eventually(t, path+" shows "+text, func() bool { return strings.Contains(plane.do("GET", path, ""), text) })
	}
	shows("configmaps/client", `{"applied":"yes","listed":"1","patched":"yes"}`)
	contains(t, plane.do("GET", "configmaps/client", ""), `"manager":"operator"`)
	contains(t, plane.do("POST", "services", `{"metadata": {"name": "two", "labels": {"copy": "yes"}}, "spec": {"clusterIP": "None"}}`), "201 ")
	shows("events", `secrets \"two\" not found`)
	plane.do("POST", "secrets", `{"metadata": {"name": "two"}, "stringData": {"value": "mapped"}}`)
	shows("configmaps/two", `"copy":"mapped"`)
	shows("events", "it was copied")
	contains(t, plane.do("DELETE", "configmaps/two", ""), "200 ")
	shows("configmaps/two", `"copy":"mapped"`)
	child := must(tree.Parse([]byte(strings.TrimPrefix(plane.do("GET", "configmaps/two", ""), "200 "))))
	shows("services/two", "to "+tree.Text(child, "metadata", "uid"))
	plane.do("DELETE", "secrets/two", "")
	shows("configmaps/two", "404 {")
}
