# Each replica has an address of its own, so that ppcv spreads the calls and fails over itself.
apiVersion: v1
kind: Service
metadata:
  name: tgi
spec:
  clusterIP: None
  selector: { app: tgi }
  ports: [{ name: http, port: 80 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tgi
spec:
  # PPCV_SERVER in nightly.yaml lists each of them.
  replicas: 2
  serviceName: tgi
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: tgi }
  template:
    metadata:
      labels: { app: tgi }
    spec:
      automountServiceAccountToken: false
      tolerations: [{ key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }]
      containers:
        - name: tgi
          image: ghcr.io/huggingface/text-generation-inference:3.3.5
          args:
            - --model-id=meta-llama/Llama-3.1-8B-Instruct
            - --hostname=0.0.0.0
            - --enable-prefill-logprobs
            - --max-top-n-tokens=10
            - --max-total-tokens=4096
            - --max-batch-prefill-tokens=4096
          env:
            - name: HF_TOKEN
              valueFrom:
                secretKeyRef: { name: ppcv, key: HF_TOKEN, optional: true }
          ports: [{ name: http, containerPort: 80 }]
          resources:
            requests: { cpu: "2", memory: 24Gi }
            limits: { nvidia.com/gpu: 1 }
          # The first start downloads the weights: allow an hour.
          startupProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 240
          readinessProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 15
            timeoutSeconds: 10
          livenessProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 30
            timeoutSeconds: 20
            failureThreshold: 6
          volumeMounts:
            - { name: weights, mountPath: /data }
            - { name: shared-memory, mountPath: /dev/shm }
      volumes:
        - name: shared-memory
          emptyDir: { medium: Memory, sizeLimit: 2Gi }
  volumeClaimTemplates:
    - metadata:
        name: weights
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 50Gi }
---
# TGI asks for no key here, so only pods of this namespace may call it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tgi
spec:
  podSelector:
    matchLabels: { app: tgi }
  ingress:
    - from: [{ podSelector: {} }]
      ports: [{ port: http }]
