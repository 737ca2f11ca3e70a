package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"postern.dev/sdk/internal/tree"
	"postern.dev/sdk/posterntest"
)

type gateway struct {
	*process
	url    string
	client *http.Client
	header http.Header
}

func startGateway(t *testing.T, backend string, variables ...string) *gateway {
	t.Helper()
	serving := newAuthority(t).issue("gateway")
	p := start(t, binary(t, "gateway", "--evaluator", backend, "--listen", "127.0.0.1:0", "--api-path", "token-for-tests",
		"--tls-cert", serving.cert(), "--tls-key", serving.key()), variables...)
	g := &gateway{p, "https://" + p.address("admission"), serving.client(), http.Header{"Content-Type": {"application/json"}}}
	eventually(t, "the gateway is ready", func() bool { return statusOf(g.client, g.url+"/readyz") == 200 })
	return g
}

func statusOf(client *http.Client, url string) int {
	status, _ := send(client, "GET", url, nil, "")
	return status
}

// send gives the status 0 where there is no answer.
func send(client *http.Client, method, url string, header http.Header, body string) (int, []byte) {
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Header = header.Clone()
	response, err := client.Do(request)
	if err != nil {
		return 0, []byte(err.Error())
	}
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))
}

func podJSON(namespace, name, metadata, spec string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": %q, "name": %q%s}, "spec": {%s}}`, namespace, name, metadata, spec)
}

func review(pod string) string {
	return `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1", "operation": "CREATE",
		"kind": {"group": "", "version": "v1", "kind": "Pod"}, "resource": {"group": "", "version": "v1", "resource": "pods"},
		"userInfo": {"username": "admin"}, "object": ` + pod + `}}`
}

// create does with a Pod what the API server does.
func (g *gateway) create(pod string) posterntest.Admitted {
	g.t.Helper()
	admitted := posterntest.Admitted{Allowed: true, Code: 200, Object: []byte(pod)}
	for _, phase := range []string{"mutate", "validate"} {
		var answer struct {
			Response struct {
				Allowed bool
				Status  struct {
					Code    int
					Message string
				}
				Warnings []string
				Patch    []byte
			}
		}
		status, body := send(g.client, "POST", g.url+"/"+phase+"/token-for-tests?timeout=30s", g.header, review(string(admitted.Object)))
		if status != 200 || json.Unmarshal(body, &answer) != nil {
			g.t.Fatalf("%d: %s", status, bytes.TrimSpace(body))
		}
		response := answer.Response
		if admitted.Warnings = append(admitted.Warnings, response.Warnings...); !response.Allowed {
			admitted.Allowed, admitted.Code, admitted.Message = false, response.Status.Code, response.Status.Message
			break
		}
		if response.Patch != nil {
			admitted.Object = must(must(jsonpatch.DecodePatch(response.Patch)).Apply(admitted.Object))
		}
	}
	admitted.Object = canonical(admitted.Object)
	return admitted
}

func canonical(text []byte) []byte { return []byte(tree.Key(must(tree.Parse(text)))) }

func dial(t *testing.T, address string, options ...grpc.DialOption) *grpc.ClientConn {
	plain := []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()}
	conn := must(grpc.NewClient(address, append(plain, options...)...))
	t.Cleanup(func() { conn.Close() })
	return conn
}
