# One batch as a Kubernetes Indexed Job: 16 shards, 4 at a time. It needs
# Kubernetes 1.33 or later, and
#
#   - an image of your own with agentctl on its PATH;
#   - the Secret "agentctl", with AGENTCTL_MODEL and the provider's key;
#   - the claim "labels": ReadWriteMany, with file locks, holding tickets.csv.
#
#   kubectl apply -f kubernetes-job.yaml
#
# To resume, delete the Job and apply it again, with any number of shards.
apiVersion: batch/v1
kind: Job
metadata:
  name: labels
spec:
  completionMode: Indexed
  completions: 16 # the same as in --shard
  parallelism: 4 # fewer than the shards, so that a slow one leaves no worker idle
  backoffLimitPerIndex: 2 # for a pod that is killed, as when it runs out of memory
  podFailurePolicy:
    rules:
      - action: Ignore # drained or preempted: try again, however often
        onPodConditions: [{type: DisruptionTarget}]
      - action: Ignore # the provider is busy or down: the same
        onExitCodes: {operator: In, values: [75]}
      - action: FailIndex # a lasting failure, a bad flag, or the budget: the other shards go on
        onExitCodes: {operator: In, values: [1, 2, 3]}
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: batch
          image: registry.example.com/agentctl
          workingDir: /data
          command:
            - agentctl
            - batch
            - --shard=$(JOB_COMPLETION_INDEX)/16
            - --output=results/
            - --budget=50
            - "--template=Label this ticket: {{text}}"
            - tickets.csv
          envFrom: [{secretRef: {name: agentctl}}]
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: labels}}]
