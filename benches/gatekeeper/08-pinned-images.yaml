apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: pinnedimages}
spec:
  crd:
    spec:
      names: {kind: PinnedImages}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package pinnedimages

              violation contains {"msg": "Images must have a digest or a tag other than latest"} if {
                some field in ["containers", "initContainers", "ephemeralContainers"]
                some container in input.review.object.spec[field]
                not pinned(container)
              }

              pinned(container) if contains(container.image, "@sha256:")

              pinned(container) if {
                regex.match(`:[^/:]+$`, container.image)
                not endswith(container.image, ":latest")
              }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: PinnedImages
metadata: {name: pinned-images}
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
