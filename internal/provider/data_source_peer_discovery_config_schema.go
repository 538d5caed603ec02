package provider

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/discovery"
)

func discoverySchema() schema.Schema {
	attributes := map[string]schema.Attribute{
		"node_type": discoveryEnum(discoveryOptional, discovery.NodeTypes,
			"How a node joins. RAM nodes need Mnesia, and RabbitMQ 4.3 does not boot with `ram`."),
		"target_cluster_size_hint": discoveryPositive("Number of nodes that the cluster is expected to reach. RabbitMQ 3.8.19 lacks this setting."),
		"discovery_retry_limit":    discoveryPositive("How many times a blank node looks for peers before it boots alone."),
		"discovery_retry_interval": discoveryPositive("Milliseconds between those attempts."),
		"lock_retry_limit":         discoveryPositive("How many times a node tries to take the backend's lock. Ignored from RabbitMQ 3.13 on."),
		"lock_retry_timeout":       discoveryPositive("Milliseconds between attempts to take the lock. Ignored from RabbitMQ 3.13 on."),
		"node_cleanup": discoveryObject("Periodic check for members that are down and that the backend no longer lists.", map[string]schema.Attribute{
			"interval": discoveryPositive("Seconds between checks."),
			"only_log_warning": discoveryBool("Whether to only log such members, which is the default. With `false`, RabbitMQ **forgets** them " +
				"and the queues that live only there, without any of this provider's guards."),
		}),
		"mnesia_table_loading_retry_timeout": discoveryPositive("Milliseconds that a restarting node waits for its peers on each attempt. Applies to Mnesia."),
		"mnesia_table_loading_retry_limit":   discoveryPositive("How many such attempts it makes before its boot fails. Applies to Mnesia."),
		"partition_handling": discoveryObject("What nodes on Mnesia do about a network partition. RabbitMQ 4.3 accepts and ignores it.", map[string]schema.Attribute{
			"strategy": discoveryEnum(discoveryRequired, discovery.Strategies, "Value of `cluster_partition_handling`."),
			"nodes":    discoverySet[discovery.NodeName](discoveryOptional, "With `pause_if_all_down`, a node pauses when it reaches none of these."),
			"recover":  discoveryEnum(discoveryOptional, discovery.Recoveries, "With `pause_if_all_down`, what to do when neither side paused."),
		}),
		"distribution_port": discoveryPort("Port for traffic between nodes, in place of 25672. RabbitMQ 3.8.19 lacks this setting; use `RABBITMQ_DIST_PORT` there."),
		"additional_plugins": discoverySet[discovery.Plugin](discoveryOptional,
			"Other plugins to put in `plugins` and `enabled_plugins`, such as `rabbitmq_management`."),

		"config": schema.StringAttribute{
			MarkdownDescription: "Text for `rabbitmq.conf`, or for a file in `conf.d`. It ends with a newline.",
			Computed:            true,
		},
		"plugins": schema.ListAttribute{
			MarkdownDescription: "Plugins to enable before the first boot, sorted.",
			ElementType:         types.StringType,
			Computed:            true,
		},
		"enabled_plugins": schema.StringAttribute{
			MarkdownDescription: "The same plugins as the text of the `enabled_plugins` file.",
			Computed:            true,
		},
	}
	maps.Copy(attributes, discoveryBackends())
	return schema.Schema{
		MarkdownDescription: "Renders peer discovery settings as `rabbitmq.conf` text and the plugins to enable, for cloud-init or a ConfigMap. " +
			"It contacts no node and takes no secret. Set exactly one of " + discoveryCodeList(discoveryBackendNames()) + ". " +
			"Attributes are named after RabbitMQ's keys, and one that is omitted keeps RabbitMQ's default.",
		Attributes: attributes,
	}
}

func discoveryBackendNames() []string {
	return slices.Sorted(maps.Keys(discoveryBackends()))
}

func discoveryBackends() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"classic_config": discoveryObject("List the nodes in the configuration file.", map[string]schema.Attribute{
			"nodes": discoverySet[discovery.NodeName](discoveryRequired, "Full names of the nodes, such as `rabbit@mq1`."),
		}),
		"dns": discoveryObject("Find the nodes in DNS.", map[string]schema.Attribute{
			"hostname": discoveryString[discovery.Host](discoveryRequired,
				"Name with an A or AAAA record for each node. A reverse lookup of each address must give the host in that node's name."),
		}),
		"aws":        discoveryAWSAttribute(),
		"kubernetes": discoveryKubernetesAttribute(),
		"consul":     discoveryConsulAttribute(),
		"etcd":       discoveryEtcdAttribute(),
	}
}

func discoveryAWSAttribute() schema.Attribute {
	return discoveryObject("Find EC2 instances by Auto Scaling group or by tags. Without keys, the nodes use their instance role.", map[string]schema.Attribute{
		"region":                discoveryText("Region to search."),
		"use_autoscaling_group": discoveryBool("Whether the peers are the instances of the node's own Auto Scaling group."),
		"instance_tags":         discoveryMap("Tags that a peer must have. RabbitMQ takes only letters, digits, `_`, `-` and `.` in their names."),
		"use_private_ip":        discoveryBool("Whether node names have the private IP address in place of the private DNS name."),
		"access_key_id_env":     discoverySecret("the access key ID"),
		"secret_key_env":        discoverySecret("the secret access key"),
	})
}

func discoveryKubernetesAttribute() schema.Attribute {
	const since, before = " Needs RabbitMQ 4.1.", " Ignored from RabbitMQ 4.1 on."
	return discoveryObject("Find the pods of a StatefulSet. From RabbitMQ 4.1 on, `{}` is enough: every node joins the pod with the first ordinal.", map[string]schema.Attribute{
		"ordinal_start":   discoveryInt("First ordinal of the StatefulSet, if it is not 0."+since, int64validator.AtLeast(0)),
		"seed_node":       discoveryString[discovery.NodeName](discoveryOptional, "Node that all others join, in place of the first pod's."+since),
		"host":            discoveryString[discovery.Host](discoveryOptional, "Host of the API server."+before),
		"port":            discoveryPort("Port of the API server." + before),
		"scheme":          discoveryEnum(discoveryOptional, discovery.Schemes, "Protocol of the API server."+before),
		"token_path":      discoveryText("Path in the pod of the service account's token." + before),
		"cert_path":       discoveryText("Path in the pod of the API server's CA certificate." + before),
		"namespace_path":  discoveryText("Path in the pod of the file that names the namespace." + before),
		"service_name":    discoveryText("Service whose endpoints are the peers." + before),
		"address_type":    discoveryEnum(discoveryOptional, discovery.AddressTypes, "What node names are made from."+before),
		"hostname_suffix": discoveryText("Appended to each pod's host name, such as `.mq.default.svc.cluster.local`." + before),
	})
}

func discoveryConsulAttribute() schema.Attribute {
	return discoveryObject("Register the nodes as a service in Consul. Nodes that share an agent need different addresses: set `svc_addr_auto`.", map[string]schema.Attribute{
		"host":          discoveryString[discovery.Host](discoveryOptional, "Host of the Consul agent, if it is not `localhost`."),
		"port":          discoveryPort("Port of the agent's HTTP API."),
		"scheme":        discoveryEnum(discoveryOptional, discovery.Schemes, "Protocol of the agent's API."),
		"acl_token_env": discoverySecret("the ACL token"),
		"cacertfile":    discoveryText("Path on the node of the CA certificate to verify the agent with. RabbitMQ 3.8.19 lacks this setting."),
		"certfile":      discoveryText("Path on the node of the client certificate. RabbitMQ 3.8.19 lacks this setting."),
		"keyfile":       discoveryText("Path on the node of the client certificate's key."),

		"cluster_name":                discoveryText("Tells apart clusters that register the same service."),
		"svc":                         discoveryText("Name of the service."),
		"svc_addr":                    discoveryString[discovery.Host](discoveryOptional, "Address to register. It differs for each node, so each then needs its own `config`."),
		"svc_addr_auto":               discoveryBool("Whether each node registers its own host name."),
		"svc_addr_nic":                discoveryText("Network interface whose IPv4 address each node registers."),
		"svc_addr_use_nodename":       discoveryBool("With `svc_addr_auto`, whether to take the host from the node's name instead of from the operating system."),
		"svc_port":                    discoveryPort("Port to register."),
		"svc_ttl":                     discoveryPositive("Seconds without a report after which a node's health check fails."),
		"svc_tags":                    discoverySet[discovery.Text](discoveryOptional, "Tags of the service."),
		"svc_meta":                    discoveryMap("Metadata of the service. Consul takes only letters, digits, `_` and `-` in the names."),
		"deregister_after":            discoveryPositive("Seconds after which Consul drops a node whose health check fails."),
		"use_longname":                discoveryBool("Whether node names that are made from Consul's node names get `.node.` and `domain_suffix` appended."),
		"domain_suffix":               discoveryString[discovery.Host](discoveryOptional, "Consul's DNS domain, for `use_longname`."),
		"lock_prefix":                 discoveryText("Prefix of the key of the lock that nodes take to join."),
		"lock_timeout":                discoveryPositive("Seconds to wait for that lock."),
		"include_nodes_with_warnings": discoveryBool("Whether nodes whose health checks warn count as peers."),
	})
}

func discoveryEtcdAttribute() schema.Attribute {
	return discoveryObject("Register the nodes in etcd, through its v3 API.", map[string]schema.Attribute{
		"endpoints":    discoverySet[discovery.HostPort](discoveryRequired, "Members of etcd as `host:port`, without a scheme."),
		"username":     discoveryText("User to log in to etcd as."),
		"password_env": discoverySecret("that user's password"),
		"cacertfile":   discoveryText("Path on the node of the CA certificate to verify etcd with. Setting it turns TLS on."),
		"certfile":     discoveryText("Path on the node of the client certificate."),
		"keyfile":      discoveryText("Path on the node of the client certificate's key."),
		"key_prefix":   discoveryText("Prefix of the keys that the nodes write."),
		"cluster_name": discoveryText("Tells apart clusters under the same prefix."),
		"node_ttl":     discoveryPositive("Seconds after which the key of a silent node expires."),
		"lock_timeout": discoveryPositive("Seconds to wait for the lock that nodes take to join."),
	})
}
