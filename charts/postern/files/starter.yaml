# What the chart runs until `postern build` has put a module in it. It denies nothing.
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: starter}
spec:
  rules:
    - name: baseline
      when: {kind: Pod}
      mode: warn
      validate: {podSecurity: {level: baseline}}
