# The ID is internal_cluster_id in `rabbitmqctl list_global_parameters`.
# The next apply records the nodes, and touches none that is already a member.
terraform import rabbitmq_cluster.main rabbitmq-cluster-id-du78mhtnlqDkvRrE0a_O1w
