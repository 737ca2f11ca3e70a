apiVersion: example.postern.dev/v1
kind: Website
metadata: {name: shop}
spec:
  host: shop.example.com
  page: <h1>Open soon</h1>
