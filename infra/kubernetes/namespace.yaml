apiVersion: v1
kind: Namespace
metadata:
  name: ppcv
  labels:
    pod-security.kubernetes.io/enforce: baseline
