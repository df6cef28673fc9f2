# An autoscaling cluster: an on-demand head that only drives, and spot workers.
# Set the image and the instance profile, then: ray up cluster/aws.yaml
cluster_name: trex-rl
max_workers: 16
upscaling_speed: 2.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: YOUR_REGISTRY/trex-rl:latest  # built from cluster/Dockerfile
  container_name: trex-rl
  pull_before_run: true
  # Lets every node use the instance profile for S3.
  run_options: [--env AWS_EC2_METADATA_DISABLED=false]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m6a.xlarge
      IamInstanceProfile: {Name: YOUR_PROFILE}  # may write to the output's bucket and start nodes
  spot:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 32}  # one per physical core
    node_config:
      InstanceType: c6a.16xlarge
      IamInstanceProfile: {Name: YOUR_PROFILE}
      InstanceMarketOptions: {MarketType: spot}

head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --head --port=6379 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
