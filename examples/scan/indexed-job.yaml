# A Kubernetes Indexed Job that scans /data/catalogs in four parts. It has not been run on a cluster.
#
# Supply an image that has mcpwitness and sh, and a ReadWriteMany claim. A pod that is
# evicted carries on from its journal. When the Job is complete, in a pod with that claim:
#
#   mcpwitness scan --merge /data/parts/*.json
#
# Empty /data/parts before the next scan. Adding --connect needs pods in which the
# sandbox can start, which mcpwitness doctor tests.
apiVersion: batch/v1
kind: Job
metadata:
  name: mcpwitness-scan
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 8
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532}
      containers:
        - name: scan
          image: registry.example.com/mcpwitness:1
          command:
            - sh
            - -c
            # The Job counts from 0 and shards from 1. A part has done its job once it
            # has written its report; the merge gives the verdict.
            - |
              index=`expr "$JOB_COMPLETION_INDEX" + 1`
              mkdir -p parts
              mcpwitness scan catalogs --shard "$index/4" --resume "parts/$index.journal" \
                --json -o "parts/$index.json" || test -s "parts/$index.json"
          workingDir: /data
          resources:
            requests: {cpu: "1", memory: 512Mi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: mcpwitness-data}
