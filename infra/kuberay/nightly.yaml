# Creates the RayJob each night, with no right but that one.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: scorer-nightly
spec:
  schedule: "0 22 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          serviceAccountName: scorer-nightly
          restartPolicy: OnFailure
          securityContext: { runAsNonRoot: true, runAsUser: 1000 }
          containers:
            - name: create
              image: rancher/kubectl:v1.33.0
              args: [create, --filename=/job/rayjob.yaml]
              volumeMounts:
                - { name: job, mountPath: /job, readOnly: true }
          volumes:
            - name: job
              configMap: { name: scorer-rayjob }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: scorer-nightly
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: scorer-nightly
rules:
  - { apiGroups: [ray.io], resources: [rayjobs], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: scorer-nightly
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: scorer-nightly }
subjects:
  - { kind: ServiceAccount, name: scorer-nightly }
