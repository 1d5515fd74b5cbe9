# kubectl apply -f job.yaml
# It needs Kubernetes 1.29 or later, the image in a registry that the cluster can reach, and a ReadWriteMany claim
# named `synthgen`. Your own scenario and models go on that volume.
apiVersion: batch/v1
kind: Job
metadata:
  name: synthgen
spec:
  completionMode: Indexed
  completions: 100  # the N of --shard, below
  parallelism: 20
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      - action: Ignore  # an eviction uses up no retry
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      - action: FailJob  # the input is wrong, so every shard would fail
        onExitCodes: {containerName: render, operator: In, values: [2]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: render
          image: registry.example.com/synthgen:0.1.0
          args: [generate, waste, --count, "1000000", --out, /data/waste, --shard, "$(SHARD)/100"]
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources:
            limits: {cpu: "4", memory: 4Gi}  # the number of workers follows from these
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: synthgen}
        - name: tmp
          emptyDir: {}
