package lab

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const (
	imageRepository = "terraform-provider-rabbitmq-lab"
	debianPackages  = "rabbitmq-server,openssh-server,sudo,nftables,procps,locales,zsh,tcsh,fish,dnsmasq-base,python3,systemd,busybox-static"
	// releasePackages leave out the shells, systemd and the servers that single tests need.
	releasePackages = "rabbitmq-server,openssh-server,sudo,nftables,procps"
	releasePrefix   = "/opt/release"
)

// debianSuites have the series of RabbitMQ that conda-forge lacks.
var debianSuites = map[string]string{"4.0": "trixie", "4.3": "sid"}

//go:embed scripts/image.sh
var imageScript string

//go:embed scripts/release.sh
var releaseScript string

// ensureImage calls create unless the engine has the image.
func (e *engine) ensureImage(name string, create func() error) (string, error) {
	unlock, err := lock("image-" + strings.ReplaceAll(name, ":", "-"))
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := e.docker("image", "inspect", name); err == nil {
		return name, nil
	}
	return name, create()
}

func (e *engine) pull(name string) (string, error) {
	return e.ensureImage(name, func() error {
		announce("pulling %s", name)
		_, err := e.docker("pull", name)
		return err
	})
}

func (e *engine) officialImage(version string) (string, error) { return e.pull("rabbitmq:" + version) }

// baseImage is Debian with RabbitMQ's package and sshd.
func (e *engine) baseImage() (string, error) {
	return e.buildImage("bookworm", debianPackages, imageScript)
}

// releaseImage is a newer Debian whose own RabbitMQ is also at releasePrefix.
func (e *engine) releaseImage(suite, version string) (string, error) {
	return e.buildImage(suite, releasePackages, imageScript+"shift\n"+releaseScript, version, releasePrefix)
}

// buildImage runs a script on a suite of Debian. The image's tag follows its recipe.
func (e *engine) buildImage(suite, packages, script string, scriptArgs ...string) (string, error) {
	name := fmt.Sprintf("%s:%.6x", imageRepository, sha256.Sum256([]byte(packages+script+strings.Join(scriptArgs, " "))))
	return e.ensureImage(name, func() error {
		debian, err := e.debianImage(suite, packages)
		if err != nil {
			return err
		}
		announce("building %s", name)
		container := "lab-image-" + randomID()
		args := []string{"run", "--name", container}
		if e.private {
			args = append(args, "--network", "none")
		}
		build := e.command(nil, slices.Concat(args, []string{debian, "sh", "-c", script, "image.sh", packages}, scriptArgs)...)
		build.timeout = installTimeout
		if _, err = build.run(); err == nil {
			_, err = e.docker("commit", container, name)
		}
		_, removeErr := e.docker("rm", "--force", container)
		return errors.Join(err, removeErr)
	})
}

func (e *engine) debianImage(suite, packages string) (string, error) {
	if !e.private {
		return e.pull("debian:" + suite + "-slim")
	}
	name := fmt.Sprintf("%s:%s-%.6x", imageRepository, suite, sha256.Sum256([]byte(packages)))
	return e.ensureImage(name, func() error {
		announce("bootstrapping Debian %s, which takes a few minutes once", suite)
		root, err := os.MkdirTemp(cachePath(), "debootstrap-")
		if err != nil {
			return err
		}
		if err := os.Chmod(root, 0o755); err != nil {
			return err
		}
		bootstrap := []string{"debootstrap", "--variant=minbase", "--include=" + packages, suite, root}
		if _, err := (command{argv: bootstrap, timeout: installTimeout}).run(); err != nil {
			// It may have left /proc mounted in there, so the directory stays.
			return err
		}
		return errors.Join(e.importDirectory(root, name), os.RemoveAll(root))
	})
}

func (e *engine) importDirectory(root, name string) error {
	tar := exec.Command("tar", "--create", "--directory", root, "--exclude", "./var/cache/apt/*", ".")
	archive, err := tar.StdoutPipe()
	if err != nil {
		return err
	}
	if err := tar.Start(); err != nil {
		return err
	}
	_, err = e.command(archive, "import", "-", name).run()
	_ = archive.Close() // Ends tar if the import stopped reading.
	return errors.Join(err, tar.Wait())
}
