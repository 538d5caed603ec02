package provider

import (
	"cmp"

	"terraform-provider-rabbitmq/internal/transport"

	"github.com/hashicorp/terraform-plugin-framework/types"
)

type loginModel struct {
	User          string `tfsdk:"user"`
	Port          int    `tfsdk:"port"`
	PrivateKey    string `tfsdk:"private_key"`
	Passphrase    string `tfsdk:"passphrase"`
	Certificate   string `tfsdk:"certificate"`
	Password      string `tfsdk:"password"`
	AgentIdentity string `tfsdk:"agent_identity"`
}

func (l loginModel) endpoint() transport.SSHEndpoint {
	return transport.SSHEndpoint{
		User: l.User, Port: l.Port, PrivateKey: l.PrivateKey, Passphrase: l.Passphrase,
		Certificate: l.Certificate, Password: l.Password, AgentIdentity: l.AgentIdentity,
	}
}

type bastionModel struct {
	loginModel
	Host    string `tfsdk:"host"`
	HostKey string `tfsdk:"host_key"`
}

type sshSettings struct {
	loginModel
	Agent           types.Bool    `tfsdk:"agent"`
	SudoPassword    string        `tfsdk:"sudo_password"`
	KnownHostsFile  string        `tfsdk:"known_hosts_file"`
	HostKeyChecking string        `tfsdk:"host_key_checking"`
	ProxyCommand    []string      `tfsdk:"proxy_command"`
	ConfigFile      string        `tfsdk:"config_file"`
	Bastion         *bastionModel `tfsdk:"bastion"`
}

func (s *session) bastion() *transport.SSHEndpoint {
	own := s.ssh.Bastion
	if own == nil {
		return nil
	}
	bastion := own.endpoint()
	if own.PrivateKey+own.Password+own.AgentIdentity+own.Certificate == "" {
		bastion = s.ssh.endpoint()
		bastion.Password = ""
	}
	bastion.Host, bastion.Port, bastion.HostKey = own.Host, own.Port, own.HostKey
	bastion.User = cmp.Or(own.User, s.ssh.User)
	return &bastion
}

// givenTarget is what Terraform's configuration and the pin say, before the file is asked.
func (s *session) givenTarget(n node, pinned pin) transport.SSHTarget {
	target := transport.SSHTarget{
		SSHEndpoint: s.ssh.endpoint(), Bastion: s.bastion(), KnownHostsFile: s.ssh.KnownHostsFile,
		HostKeyChecking: transport.HostKeyChecking(s.ssh.HostKeyChecking), SudoPassword: s.ssh.SudoPassword, ProxyCommand: s.ssh.ProxyCommand,
		UseAgent: s.ssh.Agent.IsNull() || s.ssh.Agent.ValueBool(),
	}
	if target.HostKeyChecking != transport.AcceptNew {
		pinned = pin{}
	}
	target.Host, target.Port = n.SSH.Host, cmp.Or(n.SSH.Port, s.ssh.Port)
	target.User = cmp.Or(n.SSH.User, s.ssh.User)
	target.HostKey = cmp.Or(n.SSH.HostKey, pinned.HostKey)
	if target.HostKey == "" {
		target.Machine = cmp.Or(pinned.Claim, n.InstanceID.ValueString())
	}
	return target
}

func (s *session) sshTarget(n node, pinned pin) (transport.SSHTarget, error) {
	target, err := s.sshFile.Complete(s.givenTarget(n, pinned))
	target.Sudo = target.User != "root" && target.User != n.install().User()
	if target.HostKeyChecking == transport.AcceptNew && target.Bastion != nil && target.Bastion.Host == pinned.Bastion {
		target.Bastion.HostKey = cmp.Or(target.Bastion.HostKey, pinned.BastionKey)
	}
	return target, err
}

// login tells apart the ways to one address that trust different host keys.
func (s *session) login(n node, pinned pin) []string {
	if n.SSH == nil {
		return nil
	}
	target := s.givenTarget(n, pinned)
	return []string{target.HostKey, target.Machine, pinned.BastionKey}
}
