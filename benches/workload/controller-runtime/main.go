// The workload as a plain controller-runtime webhook: one validator and one defaulter.
//
// Usage: webhook PORT CERT KEY TOKEN
package main

import (
	"context"
	"crypto/tls"
	"errors"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

type pods struct{}

func (pods) Default(_ context.Context, object runtime.Object) error {
	for _, rule := range mutations {
		rule.change(object.(*corev1.Pod))
	}
	return nil
}

func (pods) ValidateCreate(_ context.Context, object runtime.Object) (admission.Warnings, error) {
	var messages []string
	for _, rule := range validations {
		if !rule.passes(object.(*corev1.Pod)) {
			messages = append(messages, rule.message)
		}
	}
	if messages != nil {
		return nil, errors.New(strings.Join(messages, "; "))
	}
	return nil, nil
}

func (p pods) ValidateUpdate(ctx context.Context, _, object runtime.Object) (admission.Warnings, error) {
	return p.ValidateCreate(ctx, object)
}

func (pods) ValidateDelete(context.Context, runtime.Object) (admission.Warnings, error) {
	return nil, nil
}

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: webhook PORT CERT KEY TOKEN")
	}
	if err := serve(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		log.Fatal(err)
	}
}

func serve(portText, cert, key, token string) error {
	ctrllog.SetLogger(logr.Discard())
	port, portErr := strconv.Atoi(portText)
	identity, identityErr := tls.LoadX509KeyPair(cert, key)
	scheme := runtime.NewScheme()
	if err := errors.Join(portErr, identityErr, corev1.AddToScheme(scheme)); err != nil {
		return err
	}
	server := webhook.NewServer(webhook.Options{Host: "127.0.0.1", Port: port, TLSOpts: []func(*tls.Config){func(config *tls.Config) {
		config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &identity, nil }
	}}})
	server.Register("/healthz", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Register("/validate/"+token, admission.WithCustomValidator(scheme, &corev1.Pod{}, pods{}))
	server.Register("/mutate/"+token, admission.WithCustomDefaulter(scheme, &corev1.Pod{}, pods{}))
	return server.Start(signals.SetupSignalHandler())
}
