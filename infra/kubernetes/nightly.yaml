# DuckDB needs file locks, so use block storage rather than a network file system.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: results
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 50Gi }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly
spec:
  # Kubernetes keeps the time here; the suite's own cron is not read.
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 21600
  failedJobsHistoryLimit: 7
  jobTemplate:
    spec:
      # A retry resumes the night. Bad settings (2) and a verdict (3, 4) are final.
      backoffLimit: 3
      podFailurePolicy:
        rules:
          - action: Ignore
            onPodConditions: [{ type: DisruptionTarget, status: "True" }]
          - action: FailJob
            onExitCodes: { containerName: ppcv, operator: In, values: [2, 3, 4] }
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 60
          automountServiceAccountToken: false
          # Their variables could be mistaken for PPCV_* or PREFECT_* settings.
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: ppcv
              image: ppcv
              args: [nightly]
              env:
                - { name: PPCV_CONFIG, value: /suites/ppcv.toml }
                - { name: PPCV_SERVER, value: "http://tgi-0.tgi,http://tgi-1.tgi" }
              # HF_TOKEN, PPCV_WEBHOOK_URL and PREFECT_API_URL, each optional.
              envFrom:
                - secretRef: { name: ppcv, optional: true }
              resources:
                requests: { cpu: "2", memory: 4Gi }
                limits: { memory: 8Gi }
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: results, mountPath: /data }
                - { name: suites, mountPath: /suites, readOnly: true }
          volumes:
            - name: results
              persistentVolumeClaim: { claimName: results }
            - name: suites
              configMap: { name: suites }
