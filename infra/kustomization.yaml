# kubectl apply -k infra       (see docs/deployment.md)
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ppcv
resources:
  - kubernetes/namespace.yaml
  - kubernetes/tgi.yaml
  - kubernetes/nightly.yaml
images:
  # Build infra/Dockerfile, push it, and put its name here.
  - { name: ppcv, newName: registry.example.com/ppcv, newTag: 0.1.0 }
configMapGenerator:
  - name: suites
    files: [suites/ppcv.toml, suites/paper.toml]
