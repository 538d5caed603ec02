package discovery

import "errors"

// Backend settings that RabbitMQ would ignore, or with which no node finds another.
var (
	ErrNoNodes         = errors.New("at least one node must be listed")
	ErrNoInstances     = errors.New("set use_autoscaling_group = true or instance_tags, or the nodes look for no instances")
	ErrAWSKeyPair      = errors.New("the access key ID and the secret key must be set together")
	ErrTwoSeeds        = errors.New("set ordinal_start or seed_node, not both")
	ErrConsulAddress   = errors.New("svc_addr is ignored beside svc_addr_auto = true or svc_addr_nic")
	ErrConsulNodeName  = errors.New("svc_addr_use_nodename needs svc_addr_auto = true and no svc_addr_nic")
	ErrConsulPlainHTTP = errors.New(`certificate files need scheme = "https"`)
	ErrConsulKeyPair   = errors.New("the client certificate and key for Consul must be set together")
	ErrNoEndpoints     = errors.New("at least one endpoint must be listed")
	ErrEtcdLogin       = errors.New("the username and the password must be set together")
	ErrEtcdKeyPair     = errors.New("the client certificate and key for etcd must be set together")
)

// Backend is one of ClassicConfig, DNS, AWS, Kubernetes, Consul and Etcd.
type Backend interface {
	// write adds the backend's lines and returns the plugins that they need.
	write(c *conf) []Plugin
}

const backendKey = "cluster_formation.peer_discovery_backend"

// ClassicConfig lists the nodes in the file itself.
type ClassicConfig struct {
	Nodes []NodeName
}

func (b ClassicConfig) write(c *conf) []Plugin {
	c.require(len(b.Nodes) > 0, ErrNoNodes)
	c.line(backendKey, "classic_config")
	setAll(c, "cluster_formation.classic_config.nodes", b.Nodes)
	return nil
}

// DNS finds nodes by reverse lookups of one name's addresses.
type DNS struct {
	Hostname Host
}

func (b DNS) write(c *conf) []Plugin {
	c.line(backendKey, "dns")
	set(c, "cluster_formation.dns.hostname", &b.Hostname)
	return nil
}

// AWS finds EC2 instances by Auto Scaling group or by tags.
type AWS struct {
	Region              *Text
	UseAutoscalingGroup *bool
	InstanceTags        map[string]Text
	UsePrivateIP        *bool
	AccessKeyIDEnv      *EnvVar
	SecretKeyEnv        *EnvVar
}

func (b AWS) write(c *conf) []Plugin {
	const prefix = "cluster_formation.aws."
	c.require(isTrue(b.UseAutoscalingGroup) || len(b.InstanceTags) > 0, ErrNoInstances)
	c.require((b.AccessKeyIDEnv == nil) == (b.SecretKeyEnv == nil), ErrAWSKeyPair)
	c.line(backendKey, "aws")
	set(c, prefix+"region", b.Region)
	setScalar(c, prefix+"use_autoscaling_group", b.UseAutoscalingGroup)
	setNamed(c, prefix+"instance_tags", b.InstanceTags)
	setScalar(c, prefix+"use_private_ip", b.UsePrivateIP)
	setSecret(c, prefix+"access_key_id", b.AccessKeyIDEnv)
	setSecret(c, prefix+"secret_key", b.SecretKeyEnv)
	return []Plugin{"rabbitmq_peer_discovery_aws"}
}

// Kubernetes finds the pods of a StatefulSet.
type Kubernetes struct {
	// From RabbitMQ 4.1 on, every node joins one seed.
	OrdinalStart *int64
	SeedNode     *NodeName

	// Earlier versions ask the API server. Later ones ignore these.
	Host           *Host
	Port           *int64
	Scheme         *Scheme
	TokenPath      *Text
	CertPath       *Text
	NamespacePath  *Text
	ServiceName    *Text
	AddressType    *AddressType
	HostnameSuffix *Text
}

func (b Kubernetes) write(c *conf) []Plugin {
	const prefix = "cluster_formation.k8s."
	c.require(b.OrdinalStart == nil || b.SeedNode == nil, ErrTwoSeeds)
	c.line(backendKey, "k8s")
	setScalar(c, prefix+"ordinal_start", b.OrdinalStart)
	set(c, prefix+"seed_node", b.SeedNode)
	set(c, prefix+"host", b.Host)
	setScalar(c, prefix+"port", b.Port)
	set(c, prefix+"scheme", b.Scheme)
	set(c, prefix+"token_path", b.TokenPath)
	set(c, prefix+"cert_path", b.CertPath)
	set(c, prefix+"namespace_path", b.NamespacePath)
	set(c, prefix+"service_name", b.ServiceName)
	set(c, prefix+"address_type", b.AddressType)
	set(c, prefix+"hostname_suffix", b.HostnameSuffix)
	return []Plugin{"rabbitmq_peer_discovery_k8s"}
}

// Consul registers each node as an instance of a service.
type Consul struct {
	Host        *Host
	Port        *int64
	Scheme      *Scheme
	ACLTokenEnv *EnvVar
	CACertFile  *Text
	CertFile    *Text
	KeyFile     *Text

	ClusterName              *Text
	Svc                      *Text
	SvcAddr                  *Host
	SvcAddrAuto              *bool
	SvcAddrNIC               *Text
	SvcAddrUseNodename       *bool
	SvcPort                  *int64
	SvcTTL                   *int64
	SvcTags                  []Text
	SvcMeta                  map[string]Text
	DeregisterAfter          *int64
	UseLongname              *bool
	DomainSuffix             *Host
	LockPrefix               *Text
	LockTimeout              *int64
	IncludeNodesWithWarnings *bool
}

func (b Consul) write(c *conf) []Plugin {
	const prefix = "cluster_formation.consul."
	c.require(b.SvcAddr == nil || !isTrue(b.SvcAddrAuto) && b.SvcAddrNIC == nil, ErrConsulAddress)
	c.require(!isTrue(b.SvcAddrUseNodename) || isTrue(b.SvcAddrAuto) && b.SvcAddrNIC == nil, ErrConsulNodeName)
	c.require(b.CACertFile == nil && b.CertFile == nil || b.Scheme != nil && *b.Scheme == "https", ErrConsulPlainHTTP)
	c.require((b.CertFile == nil) == (b.KeyFile == nil), ErrConsulKeyPair)
	c.line(backendKey, "consul")
	set(c, prefix+"host", b.Host)
	setScalar(c, prefix+"port", b.Port)
	set(c, prefix+"scheme", b.Scheme)
	setSecret(c, prefix+"acl_token", b.ACLTokenEnv)
	setTLS(c, prefix, b.CACertFile, b.CertFile, b.KeyFile)
	set(c, prefix+"cluster_name", b.ClusterName)
	set(c, prefix+"svc", b.Svc)
	set(c, prefix+"svc_addr", b.SvcAddr)
	setScalar(c, prefix+"svc_addr_auto", b.SvcAddrAuto)
	set(c, prefix+"svc_addr_nic", b.SvcAddrNIC)
	setScalar(c, prefix+"svc_addr_use_nodename", b.SvcAddrUseNodename)
	setScalar(c, prefix+"svc_port", b.SvcPort)
	setScalar(c, prefix+"svc_ttl", b.SvcTTL)
	setAll(c, prefix+"svc_tags", b.SvcTags)
	setNamed(c, prefix+"svc_meta", b.SvcMeta)
	setScalar(c, prefix+"deregister_after", b.DeregisterAfter)
	setScalar(c, prefix+"use_longname", b.UseLongname)
	set(c, prefix+"domain_suffix", b.DomainSuffix)
	set(c, prefix+"lock_prefix", b.LockPrefix)
	setScalar(c, prefix+"lock_timeout", b.LockTimeout)
	setScalar(c, prefix+"include_nodes_with_warnings", b.IncludeNodesWithWarnings)
	return []Plugin{"rabbitmq_peer_discovery_consul"}
}

// Etcd registers each node under a key with a lease.
type Etcd struct {
	Endpoints   []HostPort
	Username    *Text
	PasswordEnv *EnvVar
	CACertFile  *Text
	CertFile    *Text
	KeyFile     *Text

	KeyPrefix   *Text
	ClusterName *Text
	NodeTTL     *int64
	LockTimeout *int64
}

func (b Etcd) write(c *conf) []Plugin {
	const prefix = "cluster_formation.etcd."
	c.require(len(b.Endpoints) > 0, ErrNoEndpoints)
	c.require((b.Username == nil) == (b.PasswordEnv == nil), ErrEtcdLogin)
	c.require((b.CertFile == nil) == (b.KeyFile == nil), ErrEtcdKeyPair)
	c.line(backendKey, "etcd")
	setAll(c, prefix+"endpoints", b.Endpoints)
	set(c, prefix+"username", b.Username)
	setSecret(c, prefix+"password", b.PasswordEnv)
	setTLS(c, prefix, b.CACertFile, b.CertFile, b.KeyFile)
	set(c, prefix+"key_prefix", b.KeyPrefix)
	set(c, prefix+"cluster_name", b.ClusterName)
	setScalar(c, prefix+"node_ttl", b.NodeTTL)
	setScalar(c, prefix+"lock_timeout", b.LockTimeout)
	return []Plugin{"rabbitmq_peer_discovery_etcd"}
}

func setTLS(c *conf, prefix string, caCertFile, certFile, keyFile *Text) {
	if caCertFile != nil {
		// Before Erlang 26, a client given a CA does not verify unless told to.
		c.line(prefix+"ssl_options.verify", "verify_peer")
	}
	set(c, prefix+"ssl_options.cacertfile", caCertFile)
	set(c, prefix+"ssl_options.certfile", certFile)
	set(c, prefix+"ssl_options.keyfile", keyFile)
}
