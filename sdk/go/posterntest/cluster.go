package posterntest

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"

	postern "postern.dev/sdk"
	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/kinds"
	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/tree"
)

// Writes is what callbacks have done to the cluster. An object is named KIND/NAMESPACE/NAME.
type Writes struct {
	// Applied and Deleted are children. Conflicts are those that were left alone, as another's.
	Applied, Deleted, Conflicts []string
	// Status is the whole status after its last change, with the conditions. It is nil if none changed.
	Status json.RawMessage
	Events []Event
	// Enqueued are the objects to reconcile, for a mapping or as a child's owner, as BINDING NAMESPACE/NAME.
	Enqueued []string
	// Calls are the writes of package kube, such as "create ConfigMap/shop/a".
	Calls []string
}

// Event is a Kubernetes Event that was recorded.
type Event struct{ Type, Reason, Message string }

// Writes gives what has been written since it was last called.
func (h *Harness) Writes() Writes {
	h.cluster.lock.Lock()
	defer h.cluster.lock.Unlock()
	writes := h.cluster.writes
	h.cluster.writes = Writes{}
	return writes
}

// Insert puts an object in the cluster, where postern.Read, package kube and ApplyChildren find it.
func (h *Harness) Insert(object any) {
	h.t.Helper()
	document, kind := h.document(object)
	h.cluster.lock.Lock()
	defer h.cluster.lock.Unlock()
	h.cluster.put(kind, document)
}

// Get gives an object of the cluster, or nil: one that was inserted, delivered or written.
func Get[T any, _ postern.Object[T]](h *Harness, namespace, name string) *T {
	h.t.Helper()
	kind := h.engine.Kinds.OfType(reflect.TypeFor[T]())
	if kind == nil {
		h.t.Fatalf("posterntest: the kind of %v is not known; name it with DefineKind", reflect.TypeFor[T]())
	}
	h.cluster.lock.Lock()
	defer h.cluster.lock.Unlock()
	held := h.cluster.objects[key{kind.Group, kind.Plural, namespace, name}]
	if held == nil {
		return nil
	}
	object, err := tree.Decode[T](tree.Append(nil, held.object))
	h.must(err)
	return object
}

// cluster stands in for the API server, and for the watcher's writes to it. It has no defaults, admission or
// garbage collection.
type cluster struct {
	pb.UnimplementedOperatorServer
	engine  *engine.Engine
	lock    sync.Mutex
	objects map[key]*stored
	writes  Writes
	// generated counts the names that were made for generateName.
	generated int
}

type key struct{ group, plural, namespace, name string }

type stored struct {
	key
	kind   *kinds.Kind
	object tree.Object
	// binding has applied it. One that was inserted counts as any binding's.
	binding string
}

func (s *stored) String() string { return s.kind.Name + "/" + s.namespace + "/" + s.name }

func keyOf(kind *kinds.Kind, object any) key {
	return key{kind.Group, kind.Plural, tree.Text(object, "metadata", "namespace"), tree.Text(object, "metadata", "name")}
}

// document gives a kind that is not known a guess at its plural, which only has to be the same each time.
func (c *cluster) document(object any) (tree.Object, *kinds.Kind, error) {
	document, kind, err := c.engine.Document(object)
	if err == nil && kind.Plural == "" {
		kind.Plural = strings.ToLower(kind.Name) + "s"
	}
	return document, kind, err
}

// put keeps an object, and shows it to postern.Read.
func (c *cluster) put(kind *kinds.Kind, object tree.Object) *stored {
	held := c.keep(kind, object)
	c.publish(held, &pb.SubscribeKindResponse{Objects: []*pb.ClusterObject{{Namespace: held.namespace, Name: held.name, Json: tree.Append(nil, object)}}})
	return held
}

// keep gives an object a uid if it has none.
func (c *cluster) keep(kind *kinds.Kind, object tree.Object) *stored {
	held := &stored{key: keyOf(kind, object), kind: kind, object: object}
	uid := held.String()
	if former := c.objects[held.key]; former != nil {
		uid, held.binding = tree.Text(former.object, "metadata", "uid"), former.binding
	}
	metadataOf(object)["uid"] = cmp.Or(tree.Text(object, "metadata", "uid"), uid)
	c.objects[held.key] = held
	return held
}

func (c *cluster) remove(held *stored) {
	delete(c.objects, held.key)
	c.publish(held, &pb.SubscribeKindResponse{Removed: []*pb.ClusterObject{{Namespace: held.namespace, Name: held.name}}})
}

func (c *cluster) publish(held *stored, change *pb.SubscribeKindResponse) {
	if local := c.engine.Reads[engine.ReadKey(held.kind.Group, held.kind.Version, held.kind.Name)]; local != nil {
		local.Apply(change)
	}
}

func (c *cluster) sorted() []*stored {
	return slices.SortedFunc(maps.Values(c.objects), func(a, b *stored) int { return cmp.Compare(a.String(), b.String()) })
}

// metadataOf makes it if it is absent.
func metadataOf(object tree.Object) tree.Object {
	metadata, ok := object["metadata"].(tree.Object)
	if !ok {
		metadata = tree.Object{}
		object["metadata"] = metadata
	}
	return metadata
}

// controllerOf gives the reference to an object's controlling owner, or nil.
func controllerOf(object any) any {
	for _, owner := range tree.List(object, "metadata", "ownerReferences") {
		if tree.At(owner, "controller") == true {
			return owner
		}
	}
	return nil
}

// mergePatch follows RFC 7386, and gives a copy.
func mergePatch(object any, change []byte) (tree.Object, error) {
	if object == nil {
		object = tree.Object{}
	}
	text, err := jsonpatch.MergePatch(tree.Append(nil, object), change)
	if err != nil {
		return nil, err
	}
	merged, err := tree.Parse(text)
	result, _ := merged.(tree.Object)
	return result, err
}
