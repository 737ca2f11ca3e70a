package main

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The rules of ../RULES.md. The peer in ../controller-runtime has this same file.
var validations = []struct {
	name, message string
	passes        func(*corev1.Pod) bool
}{
	{"no-privileged", "Privileged containers are not allowed", func(pod *corev1.Pod) bool {
		return every(containers(pod), func(c *corev1.Container) bool {
			return c.SecurityContext == nil || !is(c.SecurityContext.Privileged, true)
		})
	}},
	{"no-host-namespaces", "Host network, PID and IPC namespaces are not allowed", func(pod *corev1.Pod) bool {
		return !pod.Spec.HostNetwork && !pod.Spec.HostPID && !pod.Spec.HostIPC
	}},
	{"no-host-path", "hostPath volumes are not allowed", func(pod *corev1.Pod) bool {
		return !slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.HostPath != nil })
	}},
	{"run-as-non-root", "Containers must set runAsNonRoot to true", func(pod *corev1.Pod) bool {
		return every(containers(pod), func(c *corev1.Container) bool {
			if c.SecurityContext != nil && c.SecurityContext.RunAsNonRoot != nil {
				return *c.SecurityContext.RunAsNonRoot
			}
			return pod.Spec.SecurityContext != nil && is(pod.Spec.SecurityContext.RunAsNonRoot, true)
		})
	}},
	{"drop-all-capabilities", "Containers must drop ALL capabilities", func(pod *corev1.Pod) bool {
		return every(containers(pod), func(c *corev1.Container) bool {
			security := c.SecurityContext
			return security != nil && security.Capabilities != nil && slices.Contains(security.Capabilities.Drop, "ALL")
		})
	}},
	{"no-privilege-escalation", "Containers must set allowPrivilegeEscalation to false", func(pod *corev1.Pod) bool {
		return every(containers(pod), func(c *corev1.Container) bool {
			return c.SecurityContext != nil && is(c.SecurityContext.AllowPrivilegeEscalation, false)
		})
	}},
	{"allowed-registries", "Images must come from an allowed registry", func(pod *corev1.Pod) bool {
		return every(containers(pod), func(c *corev1.Container) bool {
			return strings.HasPrefix(c.Image, "registry.example.com/") || strings.HasPrefix(c.Image, "mirror.example.com/")
		})
	}},
	{"pinned-images", "Images must have a digest or a tag other than latest", func(pod *corev1.Pod) bool {
		return every(containers(pod), func(c *corev1.Container) bool {
			return strings.Contains(c.Image, "@sha256:") || tagged.MatchString(c.Image) && !strings.HasSuffix(c.Image, ":latest")
		})
	}},
	{"resource-limits", "Containers must set cpu and memory limits", func(pod *corev1.Pod) bool {
		return every(lasting(pod), func(c *corev1.Container) bool {
			_, cpu := c.Resources.Limits[corev1.ResourceCPU]
			_, memory := c.Resources.Limits[corev1.ResourceMemory]
			return cpu && memory
		})
	}},
	{"required-labels", "Pods must have the labels app and team", func(pod *corev1.Pod) bool {
		return pod.Labels["app"] != "" && pod.Labels["team"] != ""
	}},
}

var mutations = []struct {
	name   string
	change func(*corev1.Pod)
}{
	{"add-label", func(pod *corev1.Pod) {
		if pod.Labels == nil {
			pod.Labels = map[string]string{}
		}
		pod.Labels["example.com/admitted"] = "true"
	}},
	{"default-seccomp", func(pod *corev1.Pod) {
		if pod.Spec.SecurityContext == nil {
			pod.Spec.SecurityContext = &corev1.PodSecurityContext{}
		}
		if pod.Spec.SecurityContext.SeccompProfile == nil {
			pod.Spec.SecurityContext.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
		}
	}},
}

var tagged = regexp.MustCompile(`:[^/:]+$`)

func is(flag *bool, value bool) bool { return flag != nil && *flag == value }

func every(containers iter.Seq[*corev1.Container], passes func(*corev1.Container) bool) bool {
	for container := range containers {
		if !passes(container) {
			return false
		}
	}
	return true
}

// lasting gives the containers and the init containers.
func lasting(pod *corev1.Pod) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

// containers gives the ephemeral ones too.
func containers(pod *corev1.Pod) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		if !every(lasting(pod), yield) {
			return
		}
		for i := range pod.Spec.EphemeralContainers {
			if !yield((*corev1.Container)(&pod.Spec.EphemeralContainers[i].EphemeralContainerCommon)) {
				return
			}
		}
	}
}
