package acceptance

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

// machines is examples/machines with an image for each machine, so an apply destroys one or two.
type machines struct {
	*fleet
	imageOf map[string]string
}

const machinesLock = "machines.lock"

func formMachines(t *testing.T, spec lab.Spec) (*story, shape) {
	m := &machines{newFleet(t, spec, threeHosts...), map[string]string{}}
	m.withTimeouts("100s")
	m.patch("main.tf", "= var.image\n", "= \"unused\"\n")
	m.patch("node/main.tf", "var.image", `jsondecode(file("images.json"))[var.host]`)
	m.patch("node/main.tf", `["docker", `, `["flock", "`+machinesLock+`", "docker", `)
	m.giveImage(m.declared...)
	m.Apply()
	return m.story, m
}

func (m *machines) nodes() []*lab.Node { return m.known }

func (m *machines) undisturbed(act func()) {
	lock := must(os.Create(filepath.Join(m.Dir, machinesLock)))
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		m.Fatal(err)
	}
	act()
}

func (m *machines) giveImage(nodes ...*lab.Node) {
	for _, node := range nodes {
		m.imageOf[node.Host] = m.variables.Image
	}
	m.writeFile("images.json", asJSON(m.imageOf))
}

func (m *machines) change(random *rand.Rand) change {
	replaced := []*lab.Node{pick(random, m.declared)}
	if random.IntN(5) == 0 {
		replaced = append(replaced, pick(random, without(m.declared, replaced[0])))
	}
	old := machineIDs(replaced)
	m.newImage()
	m.giveImage(replaced...)
	return change{
		label: fmt.Sprint("a new image for ", strings.Join(namesOf(replaced), " and ")), steps: 16 * len(replaced), home: replaced[0], involved: m.declared,
		verify: func() { equal(m, "the number of old machines", m.surviving(old), 0) },
	}
}
