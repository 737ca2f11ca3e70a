apiVersion: example.com/v1
kind: Website
metadata: {name: shop}
spec:
  host: shop.example.com
  content: <h1>Open soon</h1>
