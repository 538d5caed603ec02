package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

func TestPipelineExample(t *testing.T) {
	s := newStory(t)
	jump := s.Machine("jump")
	s.declared = s.start(lab.Spec{Layout: lab.Package}, "mq1", "mq2")
	example := func(name string) string {
		return string(must(os.ReadFile(filepath.Join("../../examples/pipeline", name))))
	}
	login := jump.SSH()
	for name, text := range map[string]string{
		"ssh_config": fmt.Sprintf("Host jump\n  HostName %s\n  Port %d\n%s", login.Host, login.Port, example("ssh_config")),
		"deploy_key": login.PrivateKey, "apply.sh": example("apply.sh"),
		"known_hosts": fmt.Sprintf("[%s]:%d %s\nmq1 %s\nmq2 %s\n", login.Host, login.Port, login.HostKey, s.declared[0].SSH().HostKey, s.declared[1].SSH().HostKey),
	} {
		s.writeFile(name, text)
	}

	s.scene("a saved plan is applied through ProxyJump, and shows its progress")
	s.Write(example("main.tf"))
	s.expect(s.Run("plan", "-input=false", "-out=rabbitmq.tfplan"), 0)
	bin := t.TempDir()
	if err := os.Symlink(lab.Terraform(t), filepath.Join(bin, "terraform")); err != nil {
		t.Fatal(err)
	}
	s.Env = append(s.Env, "PATH="+bin+":"+os.Getenv("PATH"), "TF_CLI_ARGS_apply=-no-color")
	printed := s.expect(s.Exec("sh", "apply.sh"), 0, "What this apply did")
	s.omits(printed, "tf_req_id")
	s.printsAsShown(printed, "pipelines", "What this apply did")
	joined := regexp.MustCompile(`(?m)^\[cluster of rabbit@mq1, \d+s\] step 3: join rabbit@mq2 through rabbit@mq1$`)
	if !joined.MatchString(printed.Raw) {
		t.Fatalf("the apply lacks its progress:\n%s", printed.Raw)
	}
	s.settled()

	s.scene("a proxy command replaces the jump host")
	tunnel := fmt.Sprintf(`proxy_command = ["docker", "exec", "-i", %q, "busybox", "nc", "%%h", "%%p"], config_file`, jump.Container)
	jump.Shell("echo AllowTcpForwarding no >/etc/ssh/sshd_config.d/closed.conf")
	jump.ReloadSSH()
	s.quiet("forbids forwarding")
	s.Write(strings.Replace(example("main.tf"), "config_file", tunnel, 1))
	s.omits(s.quiet(), "Warning")
}
