package kube

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"postern.dev/sdk/internal/engine"
)

// Config is what this package connects with, for a client of your own: the kubeconfig or else the Pod's
// service account, under the backend's name. In posterntest, it leads to the harness's objects.
func Config(ctx context.Context) (*rest.Config, error) {
	scope, err := engine.ScopeOf(ctx)
	if err != nil {
		return nil, err
	}
	config := &rest.Config{Host: "http://cluster.invalid", Transport: scope.Cluster}
	if scope.Cluster == nil {
		loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil)
		if config, err = loader.ClientConfig(); err != nil {
			return nil, fmt.Errorf("there is no cluster to connect to; set KUBECONFIG: %w", err)
		}
	}
	// The API server has its own limits on rates.
	config.UserAgent, config.QPS = scope.Description.FieldManager, -1
	return config, nil
}

// clients has a *rest.RESTClient for each *engine.Engine.
var clients sync.Map

func clientOf(ctx context.Context, e *engine.Engine) (*rest.RESTClient, error) {
	if client, ok := clients.Load(e); ok {
		return client.(*rest.RESTClient), nil
	}
	config, err := Config(ctx)
	if err != nil {
		return nil, err
	}
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	if err == nil {
		clients.Store(e, client)
	}
	return client, err
}
