package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/credentials"
)

// Polling the content sees every way of replacing a file, a Secret volume's symlink swap too.
const pollInterval = 500 * time.Millisecond

// certificates are gRPC credentials for both directions. Each handshake uses the newest good files.
type certificates struct {
	credentials.TransportCredentials
	// files are the certificate, its key and the CA bundle.
	files   []string
	current atomic.Pointer[tls.Config]
}

func watchCertificates(ctx context.Context, files []string) (*certificates, error) {
	c := &certificates{TransportCredentials: credentials.NewTLS(nil), files: files}
	contents, err := c.read()
	if err == nil {
		err = c.load(contents)
	}
	if err != nil {
		return nil, err
	}
	go c.reload(ctx, contents)
	return c, nil
}

func (c *certificates) reload(ctx context.Context, seen [][]byte) {
	for Pause(ctx, pollInterval) {
		contents, err := c.read()
		if slices.EqualFunc(contents, seen, bytes.Equal) {
			continue
		}
		if seen = contents; err == nil {
			err = c.load(contents)
		}
		if err != nil {
			slog.Warn("keeping the last good certificates", "error", err)
		} else {
			slog.Info("reloaded certificates", "files", c.files)
		}
	}
}

func (c *certificates) read() (contents [][]byte, err error) {
	for _, file := range c.files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		contents = append(contents, bytes.TrimPrefix(text, []byte("\ufeff")))
	}
	return contents, nil
}

func (c *certificates) load(contents [][]byte) error {
	for i, text := range contents {
		if !bytes.Contains(text, []byte("-----BEGIN ")) {
			return fmt.Errorf("%s is not PEM text in UTF-8: it has no BEGIN line", c.files[i])
		}
	}
	pair, err := tls.X509KeyPair(contents[0], contents[1])
	if err != nil {
		return fmt.Errorf("%s and %s are not a certificate and its unencrypted key: %w", c.files[0], c.files[1], err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(contents[2]) {
		return fmt.Errorf("%s holds no whole CA certificate", c.files[2])
	}
	c.current.Store(&tls.Config{
		Certificates: []tls.Certificate{pair},
		RootCAs:      roots,
		ClientCAs:    roots,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		// A resumed session would outlive the CA that vouched for it.
		SessionTicketsDisabled: true,
	})
	return nil
}

func (c *certificates) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return credentials.NewTLS(c.current.Load()).ServerHandshake(conn)
}

func (c *certificates) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return credentials.NewTLS(c.current.Load()).ClientHandshake(ctx, authority, conn)
}

func (c *certificates) Clone() credentials.TransportCredentials { return c }
