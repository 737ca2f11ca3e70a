# Runs the controller under the account that `postern stackset rbac --enable-configmap-support` makes.
# Set the image and the domain. Each --enable flag must be given to both commands.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: postern-stackset
  namespace: postern-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: stackset
  template:
    metadata:
      labels:
        app.kubernetes.io/component: stackset
    spec:
      serviceAccountName: postern-stackset
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: registry.example.com/postern:0.1.0
          args:
            - stackset
            - run
            - --cluster-domain=example.org
            - --enable-configmap-support
            - --metrics-address=:7979
          ports:
            - {name: metrics, containerPort: 7979}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
