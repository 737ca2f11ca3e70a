apiVersion: postern.dev/v1
kind: Test
metadata: {name: websites}
spec:
  cases:
    - name: a host under example.com is allowed
      object: website.yaml
      expect:
        allowed: true

    - name: any other host is refused
      object:
        apiVersion: example.com/v1
        kind: Website
        metadata: {name: shop}
        spec: {host: shop.example.org}
      expect:
        allowed: false
        deniedBy: [websites/host]
        messages: [the host must end with .example.com]
