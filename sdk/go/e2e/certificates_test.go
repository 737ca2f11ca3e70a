package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"
)

type authority struct {
	t           *testing.T
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// identity is a folder like a Secret's volume: a symlink, which a rotation swaps.
type identity string

func (i identity) cert() string { return filepath.Join(string(i), "tls.crt") }
func (i identity) key() string  { return filepath.Join(string(i), "tls.key") }
func (i identity) ca() string   { return filepath.Join(string(i), "ca.crt") }

func (i identity) variables() []string {
	return []string{"POSTERN_GRPC_CERT=" + i.cert(), "POSTERN_GRPC_KEY=" + i.key(), "POSTERN_GRPC_CA=" + i.ca()}
}

func (i identity) become(other identity) { check(os.Rename(string(other), string(i))) }

func (i identity) config() *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(i.ca())))
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(i.cert(), i.key()))}}
}

func (i identity) client() *http.Client {
	return &http.Client{Timeout: patience, Transport: &http.Transport{TLSClientConfig: i.config()}}
}

func newAuthority(t *testing.T) *authority {
	a := &authority{t: t, key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	a.certificate = &x509.Certificate{Subject: pkix.Name{CommonName: rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	a.certificate = a.sign(a.certificate, a.key)
	return a
}

func (a *authority) sign(template *x509.Certificate, key *ecdsa.PrivateKey) *x509.Certificate {
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key))))
}

func (a *authority) issue(name string, groups ...string) identity {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	leaf := a.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: name, Organization: groups}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, key)
	i := identity(filepath.Join(a.t.TempDir(), "with space"))
	check(os.Symlink(a.t.TempDir(), string(i)))
	for file, block := range map[string]*pem.Block{
		i.cert(): {Type: "CERTIFICATE", Bytes: leaf.Raw},
		i.key():  {Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))},
		i.ca():   {Type: "CERTIFICATE", Bytes: a.certificate.Raw},
	} {
		check(os.WriteFile(file, pem.EncodeToMemory(block), 0o600))
	}
	return i
}
