package authoring

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/pb"
)

type compiler struct {
	*engine.Program
	// place begins each fault.
	place  string
	faults []error
}

// Compile describes a backend. It checks only what the protocol cannot carry, and the caller the rest. The error
// has a line for each fault. salt stands for the code behind the
// description, in the revision.
func Compile(source Source, salt string) (*engine.Program, error) {
	backend := source.declared()
	c := &compiler{Program: &engine.Program{
		Description: &pb.DescribeResponse{AdmitsOnStream: true, CancelsOnStream: true, Strict: true, FieldManager: backend.Name},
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

func (c *compiler) settings(backend *Backend) {
	c.place = "the backend"
	if timeout := backend.Timeout; timeout < time.Second || timeout%time.Second != 0 {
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
			options.Name = defaultName(engine.ActionOf(options.Phase), c.inWords(binding.Terms.Kind).Text, taken)
		}
		described.Bindings = append(described.Bindings, c.binding(declared.Name, binding, options))
		for _, mapping := range binding.Watches {
			watch := watchOf(mapping, declared.Name+"/"+options.Name)
			watch.Options.Name = defaultName(options.Name+"-watches", c.inWords(mapping.Kind).Text, taken)
			described.Bindings = append(described.Bindings, c.binding(declared.Name, watch, watch.Options))
		}
	}
	for _, schedule := range declared.Schedules {
		described.Schedules = append(described.Schedules, c.schedule(declared.Name, schedule))
	}
	for _, hook := range declared.OnReady {
		c.OnReady = append(c.OnReady, &engine.Callback[engine.None, engine.None]{Capability: declared.Name, Code: hook})
	}
}

// defaultName is ACTION-KIND, with a number from the second on.
func defaultName(action, kind string, taken map[string]bool) string {
	kind = strings.ToLower(kind[strings.LastIndex(kind, "/")+1:])
	if kind == "*" || kind == "" {
		kind = "any"
	}
	stem := action + "-" + kind
	name := stem
	for number := 2; taken[name]; number++ {
		name = fmt.Sprintf("%s-%d", stem, number)
	}
	taken[name] = true
	return name
}

// binding completes the options, and gives them back.
func (c *compiler) binding(capability string, declared *Binding, options *pb.Binding) *pb.Binding {
	id, admits := capability+"/"+options.Name, declared.Admit != nil
	c.place = fmt.Sprintf("binding %q", id)
	c.checkOptions(declared, options, admits)
	options.Filter, options.Owns = c.filter(declared.Terms, options.Phase), c.owned(declared.Owns)
	options.SkipFinalizerRemoval = admits && options.Filter.Deleting == nil
	binding, table := &engine.Binding{Binding: options, ObjectOnly: declared.ObjectOnly}, c.Others
	if admits {
		binding.Admit = &engine.Callback[engine.Admission, engine.Result]{Capability: capability, Code: declared.Admit}
	} else {
		binding.Deliver = &engine.Callback[engine.Delivery, engine.Delivered]{Capability: capability, Code: declared.Deliver}
	}
	if options.Phase == pb.Phase_PHASE_MUTATE {
		binding.SkipsOwned, table = declared.Terms.Kind.Text == "workloads", c.Mutations
	}
	table[id] = binding
	return options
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
		{"Watches", "Reconcile", declared.Watches != nil, options.Phase == pb.Phase_PHASE_RECONCILE},
	} {
		if option.given && !option.fits {
			c.fault("the option %s must follow %s", option.name, option.actions)
		}
	}
}
