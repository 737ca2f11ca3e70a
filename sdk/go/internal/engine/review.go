package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/tree"
)

// Review is the envelope of an AdmissionReview. Its objects stay JSON, and are nil where absent.
type Review struct {
	Request, Object, OldObject, User []byte
	Operation                        string
	Group, Version, Kind             string
	Name, Namespace, Subresource     string
	DryRun                           bool
	owners                           []byte
}

// ParseReview reads an AdmissionReview.
func ParseReview(text []byte) (*Review, error) {
	if !json.Valid(text) {
		return nil, errors.New("the review is not JSON")
	}
	r := &Review{Request: membersOf(text).value("request")}
	request := membersOf(r.Request)
	if r.Operation = request.text("operation"); pb.Operation_value["OPERATION_"+r.Operation] == 0 {
		return nil, errors.New("the review is not an AdmissionReview, with a request and its operation")
	}
	r.Object, r.OldObject, r.User = request.value("object"), request.value("oldObject"), request.value("userInfo")
	if r.Operation == "DELETE" && r.OldObject != nil {
		r.Object = r.OldObject
	}
	kind, metadata := membersOf(request["kind"]), membersOf(membersOf(r.Object)["metadata"])
	r.Group, r.Version, r.Kind = kind.text("group"), kind.text("version"), kind.text("kind")
	r.Name = cmp.Or(metadata.text("name"), request.text("name"))
	r.Namespace = cmp.Or(metadata.text("namespace"), request.text("namespace"))
	if r.Group == "" && r.Kind == "Namespace" {
		r.Namespace = r.Name
	}
	r.Subresource, r.DryRun, r.owners = request.text("subResource"), string(request["dryRun"]) == "true", metadata["ownerReferences"]
	return r, nil
}

// Writes says whether the request has an object that may be changed.
func (r *Review) Writes() bool { return r.Operation == "CREATE" || r.Operation == "UPDATE" }

// Changing a Deployment's ReplicaSet makes the Deployment create another, without end.
func (r *Review) isOwnedWorkload() bool {
	owners, _ := tree.Parse(r.owners)
	return r.Kind != "Pod" && slices.ContainsFunc(tree.List(owners), func(owner any) bool { return tree.At(owner, "controller") == true })
}

// isConfidential says whether text that may quote the object must stay out of the log.
func (r *Review) isConfidential() bool {
	return r.Kind == "Secret" || r.Kind == "TokenReview" || r.Kind == "TokenRequest"
}
