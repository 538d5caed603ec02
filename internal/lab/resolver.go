package lab

func (l *Lab) resolverContainer() string { return l.name + "-resolver" }

// startResolver answers at once that a name outside the lab does not exist, as
// real DNS does. With no answer, each lookup of a stopped machine takes 20 s.
func (l *Lab) startResolver() (address string, err error) {
	from, err := l.engine.source(Spec{Layout: Package})
	if err != nil {
		return "", err
	}
	if _, err = l.engine.docker("run", "--detach", "--name", l.resolverContainer(), "--label", l.purpose.label(), "--network", l.name,
		"--entrypoint", "/usr/sbin/dnsmasq", from.image, "--no-daemon", "--no-resolv", "--no-hosts", "--address=/#/"); err != nil {
		return "", err
	}
	return l.engine.docker("inspect", "--format", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", l.resolverContainer())
}
