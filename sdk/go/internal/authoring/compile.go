package authoring

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/validation"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/pb"
)

const duplicate = "there are two of this name; rename one"

type compiler struct {
	*engine.Program
	// place begins each fault.
	place  string
	faults []error
}

// Compile checks a backend. The error has a line for each fault. salt stands for the code behind the
// description, in the revision.
func Compile(source Source, salt string) (*engine.Program, error) {
	backend := source.declared()
	c := &compiler{Program: &engine.Program{
		Description: &pb.DescribeResponse{AdmitsOnStream: true, CancelsOnStream: true, FieldManager: backend.Name},
		Mutations:   map[string]*engine.Binding{},
		Others:      map[string]*engine.Binding{},
		Schedules:   map[string]*engine.Callback[*pb.RunRequest, engine.None]{},
	}}
	c.settings(backend)
	c.defineKinds(backend.Capabilities)
	for _, capability := range backend.Capabilities {
		c.capability(capability)
	}
	if c.faults != nil {
		return nil, errors.Join(c.faults...)
	}
	content, err := proto.MarshalOptions{Deterministic: true}.Marshal(c.Description)
	if err != nil {
		return nil, fmt.Errorf("the backend cannot be described: %w", err)
	}
	c.Description.Revision = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(content, "%q", salt)))
	return c.Program, nil
}

func (c *compiler) fault(format string, arguments ...any) {
	c.faults = append(c.faults, fmt.Errorf("%s: %s", c.place, fmt.Sprintf(format, arguments...)))
}

func (c *compiler) checkLabelNames(names ...string) {
	for _, name := range names {
		if validation.IsDNS1123Label(name) != nil {
			c.fault("%q is not a valid name; use at most 63 lower-case letters, digits and -", name)
		}
	}
}

func (c *compiler) checkSubdomainName(name string) {
	if validation.IsDNS1123Subdomain(name) != nil {
		c.fault("%q is not a valid name; use at most 253 lower-case letters, digits, - and .", name)
	}
}

func (c *compiler) settings(backend *Backend) {
	c.place = "the backend"
	c.checkLabelNames(backend.Name)
	for _, glob := range backend.Ignored {
		if validation.IsDNS1123Label(strings.ReplaceAll(glob, "*", "x")) != nil {
			c.fault("%q is not a valid name; use at most 63 lower-case letters, digits, - and *", glob)
		}
	}
	if timeout := backend.Timeout; timeout < time.Second || timeout > 30*time.Second || timeout%time.Second != 0 {
		c.fault("its timeout is %v; use whole seconds, from 1 to 30", timeout)
	}
	c.Description.Settings = &pb.Settings{
		Module: backend.Name, OnError: backend.OnError, TimeoutSeconds: uint32(backend.Timeout / time.Second),
		IgnoredNamespaces: backend.Ignored, WatchIgnoredNamespaces: backend.Ignored, JudgeKubeSystem: backend.JudgeKubeSystem,
	}
	for _, hook := range backend.Before {
		c.Before = append(c.Before, &engine.Callback[engine.Admission, engine.None]{Code: hook})
	}
	for _, hook := range backend.After {
		c.After = append(c.After, &engine.Callback[engine.Admission, engine.None]{Code: hook})
	}
}

func (c *compiler) capability(declared *Capability) {
	c.place = fmt.Sprintf("capability %q", declared.Name)
	c.checkLabelNames(declared.Name)
	c.checkLabelNames(declared.Namespaces...)
	if slices.ContainsFunc(c.Description.Capabilities, func(other *pb.Capability) bool { return other.Name == declared.Name }) {
		c.fault(duplicate)
	}
	c.needs(declared)
	described := &pb.Capability{
		Name: declared.Name, Description: declared.Description, Namespaces: declared.Namespaces, UsesStore: declared.UsesStore,
	}
	c.Description.Capabilities = append(c.Description.Capabilities, described)
	taken := map[string]bool{}
	for _, binding := range declared.Bindings {
		taken[binding.Options.Name] = true
	}
	for _, binding := range declared.Bindings {
		options := proto.CloneOf(binding.Options)
		if options.Name == "" {
			options.Name = defaultName(options.Phase, c.inWords(binding.Terms.Kind).Text, taken)
		}
		c.binding(declared, binding, options)
		described.Bindings = append(described.Bindings, options)
	}
	for _, schedule := range declared.Schedules {
		described.Schedules = append(described.Schedules, c.schedule(declared.Name, schedule))
	}
	for _, hook := range declared.OnReady {
		c.OnReady = append(c.OnReady, &engine.Callback[engine.None, engine.None]{Capability: declared.Name, Code: hook})
	}
}

// defaultName is ACTION-KIND, with a number from the second on.
func defaultName(phase pb.Phase, kind string, taken map[string]bool) string {
	kind = strings.ToLower(kind[strings.LastIndex(kind, "/")+1:])
	if kind == "*" || kind == "" {
		kind = "any"
	}
	stem := engine.ActionOf(phase) + "-" + kind
	name := stem
	for number := 2; taken[name]; number++ {
		name = fmt.Sprintf("%s-%d", stem, number)
	}
	taken[name] = true
	return name
}

func (c *compiler) binding(capability *Capability, declared *Binding, options *pb.Binding) {
	id, admits := capability.Name+"/"+options.Name, declared.Admit != nil
	c.place = fmt.Sprintf("binding %q", id)
	c.checkSubdomainName(options.Name)
	c.checkOptions(declared, options, admits)
	options.Filter = c.filter(declared.Terms, options.Phase, capability.Namespaces)
	options.SkipFinalizerRemoval = admits && options.Filter.Deleting == nil
	binding, table := &engine.Binding{Phase: options.Phase, ObjectOnly: declared.ObjectOnly}, c.Others
	if admits {
		binding.Admit = &engine.Callback[engine.Admission, engine.Result]{Capability: capability.Name, Code: declared.Admit}
	} else {
		binding.Deliver = &engine.Callback[*pb.HandleRequest, time.Duration]{Capability: capability.Name, Code: declared.Deliver}
	}
	if options.Phase == pb.Phase_PHASE_MUTATE {
		binding.SkipsOwned, table = declared.Terms.Kind.Text == "workloads", c.Mutations
	}
	if table[id] != nil {
		c.fault(duplicate)
	}
	table[id] = binding
}

func (c *compiler) checkOptions(declared *Binding, options *pb.Binding, admits bool) {
	for _, option := range []struct {
		name, actions string
		given, fits   bool
	}{
		{"Mode", "Mutate or Validate", options.Mode != 0, admits},
		{"OnError", "Mutate or Validate", options.OnError != 0, admits},
		{"Strict", "Mutate or Validate", options.Strict, admits},
		{"ObjectOnly", "Validate", declared.ObjectOnly, options.Phase == pb.Phase_PHASE_VALIDATE},
		{"Reinvoke", "Mutate", options.Reinvoke, options.Phase == pb.Phase_PHASE_MUTATE},
		{"Queue", "Reconcile", options.Queue != 0, options.Phase == pb.Phase_PHASE_RECONCILE},
		{"Finalizer", "Finalize", options.Finalizer != "", options.Phase == pb.Phase_PHASE_FINALIZE},
	} {
		if option.given && !option.fits {
			c.fault("the option %s must follow %s", option.name, option.actions)
		}
	}
	if name := options.Finalizer; name != "" && (!strings.Contains(name, "/") || validation.IsQualifiedName(name) != nil) {
		c.fault("%q is no finalizer; write it as example.com/name", name)
	}
}
