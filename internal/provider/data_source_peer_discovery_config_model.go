package provider

import "terraform-provider-rabbitmq/internal/discovery"

type discoveryModel struct {
	ClassicConfig *discoveryClassicConfig `tfsdk:"classic_config"`
	DNS           *discoveryDNS           `tfsdk:"dns"`
	AWS           *discoveryAWS           `tfsdk:"aws"`
	Kubernetes    *discoveryKubernetes    `tfsdk:"kubernetes"`
	Consul        *discoveryConsul        `tfsdk:"consul"`
	Etcd          *discoveryEtcd          `tfsdk:"etcd"`

	NodeType                       *discovery.NodeType         `tfsdk:"node_type"`
	TargetClusterSizeHint          *int64                      `tfsdk:"target_cluster_size_hint"`
	DiscoveryRetryLimit            *int64                      `tfsdk:"discovery_retry_limit"`
	DiscoveryRetryInterval         *int64                      `tfsdk:"discovery_retry_interval"`
	LockRetryLimit                 *int64                      `tfsdk:"lock_retry_limit"`
	LockRetryTimeout               *int64                      `tfsdk:"lock_retry_timeout"`
	NodeCleanup                    *discoveryNodeCleanup       `tfsdk:"node_cleanup"`
	MnesiaTableLoadingRetryTimeout *int64                      `tfsdk:"mnesia_table_loading_retry_timeout"`
	MnesiaTableLoadingRetryLimit   *int64                      `tfsdk:"mnesia_table_loading_retry_limit"`
	PartitionHandling              *discoveryPartitionHandling `tfsdk:"partition_handling"`
	DistributionPort               *int64                      `tfsdk:"distribution_port"`
	AdditionalPlugins              []discovery.Plugin          `tfsdk:"additional_plugins"`

	Config         *string            `tfsdk:"config"`
	Plugins        []discovery.Plugin `tfsdk:"plugins"`
	EnabledPlugins *string            `tfsdk:"enabled_plugins"`
}

func (m discoveryModel) settings() discovery.Settings {
	return discovery.Settings{
		Backend:                        m.backend(),
		NodeType:                       m.NodeType,
		TargetClusterSizeHint:          m.TargetClusterSizeHint,
		DiscoveryRetryLimit:            m.DiscoveryRetryLimit,
		DiscoveryRetryInterval:         m.DiscoveryRetryInterval,
		LockRetryLimit:                 m.LockRetryLimit,
		LockRetryTimeout:               m.LockRetryTimeout,
		NodeCleanup:                    (*discovery.NodeCleanup)(m.NodeCleanup),
		MnesiaTableLoadingRetryTimeout: m.MnesiaTableLoadingRetryTimeout,
		MnesiaTableLoadingRetryLimit:   m.MnesiaTableLoadingRetryLimit,
		PartitionHandling:              (*discovery.PartitionHandling)(m.PartitionHandling),
		DistributionPort:               m.DistributionPort,
		AdditionalPlugins:              m.AdditionalPlugins,
	}
}

func (m discoveryModel) backend() discovery.Backend {
	switch {
	case m.ClassicConfig != nil:
		return discovery.ClassicConfig(*m.ClassicConfig)
	case m.DNS != nil:
		return discovery.DNS(*m.DNS)
	case m.AWS != nil:
		return discovery.AWS(*m.AWS)
	case m.Kubernetes != nil:
		return discovery.Kubernetes(*m.Kubernetes)
	case m.Consul != nil:
		return discovery.Consul(*m.Consul)
	case m.Etcd != nil:
		return discovery.Etcd(*m.Etcd)
	}
	return nil
}

// These differ from package discovery's types only in their tags, so they
// convert to them, and the compiler notices a field that is missing.
type (
	discoveryClassicConfig struct {
		Nodes []discovery.NodeName `tfsdk:"nodes"`
	}

	discoveryDNS struct {
		Hostname discovery.Host `tfsdk:"hostname"`
	}

	discoveryAWS struct {
		Region              *discovery.Text           `tfsdk:"region"`
		UseAutoscalingGroup *bool                     `tfsdk:"use_autoscaling_group"`
		InstanceTags        map[string]discovery.Text `tfsdk:"instance_tags"`
		UsePrivateIP        *bool                     `tfsdk:"use_private_ip"`
		AccessKeyIDEnv      *discovery.EnvVar         `tfsdk:"access_key_id_env"`
		SecretKeyEnv        *discovery.EnvVar         `tfsdk:"secret_key_env"`
	}

	discoveryKubernetes struct {
		OrdinalStart   *int64                 `tfsdk:"ordinal_start"`
		SeedNode       *discovery.NodeName    `tfsdk:"seed_node"`
		Host           *discovery.Host        `tfsdk:"host"`
		Port           *int64                 `tfsdk:"port"`
		Scheme         *discovery.Scheme      `tfsdk:"scheme"`
		TokenPath      *discovery.Text        `tfsdk:"token_path"`
		CertPath       *discovery.Text        `tfsdk:"cert_path"`
		NamespacePath  *discovery.Text        `tfsdk:"namespace_path"`
		ServiceName    *discovery.Text        `tfsdk:"service_name"`
		AddressType    *discovery.AddressType `tfsdk:"address_type"`
		HostnameSuffix *discovery.Text        `tfsdk:"hostname_suffix"`
	}

	discoveryConsul struct {
		Host                     *discovery.Host           `tfsdk:"host"`
		Port                     *int64                    `tfsdk:"port"`
		Scheme                   *discovery.Scheme         `tfsdk:"scheme"`
		ACLTokenEnv              *discovery.EnvVar         `tfsdk:"acl_token_env"`
		CACertFile               *discovery.Text           `tfsdk:"cacertfile"`
		CertFile                 *discovery.Text           `tfsdk:"certfile"`
		KeyFile                  *discovery.Text           `tfsdk:"keyfile"`
		ClusterName              *discovery.Text           `tfsdk:"cluster_name"`
		Svc                      *discovery.Text           `tfsdk:"svc"`
		SvcAddr                  *discovery.Host           `tfsdk:"svc_addr"`
		SvcAddrAuto              *bool                     `tfsdk:"svc_addr_auto"`
		SvcAddrNIC               *discovery.Text           `tfsdk:"svc_addr_nic"`
		SvcAddrUseNodename       *bool                     `tfsdk:"svc_addr_use_nodename"`
		SvcPort                  *int64                    `tfsdk:"svc_port"`
		SvcTTL                   *int64                    `tfsdk:"svc_ttl"`
		SvcTags                  []discovery.Text          `tfsdk:"svc_tags"`
		SvcMeta                  map[string]discovery.Text `tfsdk:"svc_meta"`
		DeregisterAfter          *int64                    `tfsdk:"deregister_after"`
		UseLongname              *bool                     `tfsdk:"use_longname"`
		DomainSuffix             *discovery.Host           `tfsdk:"domain_suffix"`
		LockPrefix               *discovery.Text           `tfsdk:"lock_prefix"`
		LockTimeout              *int64                    `tfsdk:"lock_timeout"`
		IncludeNodesWithWarnings *bool                     `tfsdk:"include_nodes_with_warnings"`
	}

	discoveryEtcd struct {
		Endpoints   []discovery.HostPort `tfsdk:"endpoints"`
		Username    *discovery.Text      `tfsdk:"username"`
		PasswordEnv *discovery.EnvVar    `tfsdk:"password_env"`
		CACertFile  *discovery.Text      `tfsdk:"cacertfile"`
		CertFile    *discovery.Text      `tfsdk:"certfile"`
		KeyFile     *discovery.Text      `tfsdk:"keyfile"`
		KeyPrefix   *discovery.Text      `tfsdk:"key_prefix"`
		ClusterName *discovery.Text      `tfsdk:"cluster_name"`
		NodeTTL     *int64               `tfsdk:"node_ttl"`
		LockTimeout *int64               `tfsdk:"lock_timeout"`
	}

	discoveryNodeCleanup struct {
		Interval       *int64 `tfsdk:"interval"`
		OnlyLogWarning *bool  `tfsdk:"only_log_warning"`
	}

	discoveryPartitionHandling struct {
		Strategy discovery.Strategy   `tfsdk:"strategy"`
		Nodes    []discovery.NodeName `tfsdk:"nodes"`
		Recover  *discovery.Recovery  `tfsdk:"recover"`
	}
)
