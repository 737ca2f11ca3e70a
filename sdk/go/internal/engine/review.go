package engine

import (
	"cmp"
	"errors"
	"slices"

	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/tree"
)

// Review is the envelope of an AdmissionReview. Its objects are nil where absent.
type Review struct {
	Request                      []byte
	Object, OldObject, User      *tree.Shared
	Operation                    string
	Group, Version, Kind         string
	Name, Namespace, Subresource string
	DryRun                       bool
	owners                       any
}

// ParseReview reads an AdmissionReview, in one pass.
func ParseReview(text []byte) (*Review, error) {
	r := &Review{}
	err := tree.Read(text, func(reader *tree.Reader) {
		reader.Members(func(name string) {
			if name == "request" {
				r = readRequest(reader)
			} else {
				reader.Skip()
			}
		})
	})
	if err != nil {
		return nil, errors.New("the review is not JSON")
	}
	if pb.Operation_value["OPERATION_"+r.Operation] == 0 {
		return nil, errors.New("the review is not an AdmissionReview, with a request and its operation")
	}
	return r, nil
}

func readRequest(reader *tree.Reader) *Review {
	r := &Review{}
	var object, old metadata
	var kind any
	r.Request = reader.Members(func(name string) {
		switch name {
		case "object":
			r.Object, object = readObject(reader)
		case "oldObject":
			r.OldObject, old = readObject(reader)
		case "userInfo":
			r.User = tree.Share(reader.Skip())
		case "kind":
			kind, _ = tree.Parse(reader.Skip())
		case "operation":
			r.Operation = reader.Text()
		case "name":
			r.Name = reader.Text()
		case "namespace":
			r.Namespace = reader.Text()
		case "subResource":
			r.Subresource = reader.Text()
		case "dryRun":
			r.DryRun = string(reader.Skip()) == "true"
		default:
			reader.Skip()
		}
	})
	if r.Operation == "DELETE" && r.OldObject != nil {
		r.Object, object = r.OldObject, old
	}
	r.Group, r.Version, r.Kind = tree.Text(kind, "group"), tree.Text(kind, "version"), tree.Text(kind, "kind")
	r.Name, r.Namespace, r.owners = cmp.Or(object.name, r.Name), cmp.Or(object.namespace, r.Namespace), object.owners
	if r.Group == "" && r.Kind == "Namespace" {
		r.Namespace = r.Name
	}
	return r
}

type metadata struct {
	name, namespace string
	owners          any
}

func readObject(reader *tree.Reader) (*tree.Shared, metadata) {
	object := reader.Opened("metadata")
	fields := tree.Open(tree.At(tree.Open(object), "metadata"))
	text := func(name string) string { return tree.Text(tree.Open(tree.At(fields, name))) }
	return tree.ShareTree(object), metadata{text("name"), text("namespace"), tree.At(fields, "ownerReferences")}
}

// Writes says whether the request has an object that may be changed.
func (r *Review) Writes() bool { return r.Operation == "CREATE" || r.Operation == "UPDATE" }

// Changing a Deployment's ReplicaSet makes the Deployment create another, without end.
func (r *Review) isOwnedWorkload() bool {
	return r.Kind != "Pod" && slices.ContainsFunc(tree.List(tree.Open(r.owners)), func(owner any) bool { return tree.At(owner, "controller") == true })
}

// isConfidential says whether text that may quote the object must stay out of the log.
func (r *Review) isConfidential() bool {
	return r.Kind == "Secret" || r.Kind == "TokenReview" || r.Kind == "TokenRequest"
}
