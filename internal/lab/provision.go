package lab

import (
	"archive/tar"
	"bytes"
	_ "embed"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

//go:embed scripts/machine.sh
var machineScript string

const machineScriptPath = "/lab/machine.sh"

type file struct {
	content string
	mode    int64
}

// provisioning is the archive of /lab, from which machine.sh sets a machine up
// at its first start. An empty prefix means the image's own RabbitMQ.
func (n *Node) provisioning(prefix string) (*bytes.Buffer, error) {
	install := n.Install()
	files := map[string]file{
		machineScriptPath: {machineScript, 0o755},
		"/lab/settings": {assignments("", map[string]string{
			"LAYOUT": n.spec.Layout.String(), "VERSION": n.spec.version(), "PREFIX": prefix, "COOKIE": n.spec.Cookie,
			"IMITATES": string(n.spec.Imitates), "SERVICE_USER": install.User, "SERVICE_HOME": install.Home, "CLI_DIR": install.CLIDir,
		}), 0o644},
	}
	if n.spec.Systemd {
		files["/lab/systemd"] = file{mode: 0o600}
	}
	if n.spec.Stopped {
		files["/lab/hold"] = file{mode: 0o600}
	}
	for name, f := range n.installedFiles() {
		files[path.Join("/lab/files", name)] = f
	}

	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for name, f := range files {
		if err := w.WriteHeader(&tar.Header{Name: name[1:], Mode: f.mode, Size: int64(len(f.content))}); err != nil {
			return nil, err
		}
		if _, err := w.Write([]byte(f.content)); err != nil {
			return nil, err
		}
	}
	return &archive, w.Close()
}

func (n *Node) installedFiles() map[string]file {
	dir := n.Install().ConfigDir
	files := map[string]file{
		dir + "/enabled_plugins": {"[" + strings.Join(n.spec.Plugins, ",") + "].\n", 0o644},
	}
	// Without this file, a boot skips loading the configuration schemas.
	if n.spec.Config != "" {
		files[dir+"/rabbitmq.conf"] = file{n.spec.Config + "\n", 0o644}
	}
	if n.spec.IPv6Distribution {
		files[dir+"/erl_inetrc"] = file{"{inet6, true}.\n", 0o644}
	}
	if n.spec.Layout != Official {
		files[dir+"/rabbitmq-env.conf"] = file{assignments("export ", n.spec.environment(n.Host)), 0o644}
		files["/etc/ssh/authorized_keys"] = file{n.lab.clientKey.public + "\n", 0o644}
		files["/etc/ssh/ssh_host_ed25519_key"] = file{n.hostKey.private, 0o600}
	}
	for name, content := range n.spec.Files {
		f := file{content, 0o644}
		if strings.HasPrefix(content, "#!") {
			f.mode = 0o755
		}
		files[name] = f
	}
	return files
}

func assignments(keyword string, values map[string]string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(&text, "%s%s=%s\n", keyword, name, shellescape.Quote(values[name]))
	}
	return text.String()
}
