#!/bin/sh
# Makes a CA, certificates, a path token, kubeconfigs and webhook configurations in the given folder.
set -eu
cd "$1"
[ ! -e complete ] || exit 0
umask 077

# Usage: certificate NAME SUBJECT [OPENSSL_ARGUMENT...]
certificate() {
  name=$1 subject=$2
  shift 2
  openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 \
    -keyout "$name.key" -out "$name.crt" -subj "$subject" "$@"
}

# Usage: leaf NAME SUBJECT HOSTS
leaf() {
  certificate "$1" "$2" -CA ca.crt -CAkey ca.key -addext "subjectAltName=$3" \
    -addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=serverAuth,clientAuth
}

encoded() { openssl base64 -A -in "$1"; }

# Usage: kubeconfig USER HOST
kubeconfig() {
  cat <<END
apiVersion: v1
kind: Config
current-context: postern-compose
contexts: [{name: postern-compose, context: {cluster: postern-compose, user: $1}}]
clusters:
  - name: postern-compose
    cluster: {server: "https://$2:6443", certificate-authority-data: $(encoded ca.crt)}
users:
  - name: $1
    user: {client-certificate-data: $(encoded "$1.crt"), client-key-data: $(encoded "$1.key")}
END
}

# Usage: webhook KIND PHASE
webhook() {
  cat <<END
---
apiVersion: admissionregistration.k8s.io/v1
kind: $1WebhookConfiguration
metadata: {name: postern-demo}
webhooks:
  - name: demo.postern.dev
    clientConfig: {url: "https://gateway:8443/$2/$(cat token)", caBundle: $(encoded ca.crt)}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
END
}

certificate ca /CN=postern-compose -addext basicConstraints=critical,CA:TRUE -addext keyUsage=keyCertSign
leaf apiserver /CN=apiserver DNS:apiserver,IP:127.0.0.1
leaf gateway /CN=gateway DNS:gateway
leaf evaluator /CN=evaluator DNS:evaluator-1,DNS:evaluator-2
leaf counter /CN=counter DNS:counter
leaf watcher /O=system:masters/CN=watcher DNS:watcher
leaf admin /O=system:masters/CN=admin DNS:admin
rm ca.key
openssl rand -hex 16 >token
kubeconfig watcher apiserver >watcher.kubeconfig
kubeconfig admin 127.0.0.1 >admin.kubeconfig
{
  webhook Mutating mutate
  webhook Validating validate
} >webhooks.yaml

# Postern's images run as this user.
chown 65532 ./* 2>/dev/null || echo 'the files stay with this user' >&2
touch complete
