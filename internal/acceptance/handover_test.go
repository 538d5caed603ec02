package acceptance

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

var threeHosts = []string{"mq1", "mq2", "mq3"}

func (f *fleet) formAndRoll() {
	f.Helper()
	f.Apply()
	f.startClients()
	sizes := replicasOf(f.declared[0])
	f.scene("a new image")
	f.newImage()
	f.printsAsShown(f.roll("hand over to rabbit@mq2"), "replacing-machines", `classic queue "archive"`)
	for queue, replicas := range sizes {
		f.expectReplicas(len(replicas), queue)
	}
	f.verifyClients()
}

func TestNewImage(t *testing.T) {
	f := newFleet(t, lab.Spec{}, threeHosts...)
	f.formAndRoll()

	f.scene("a destroy needs consent for the last home of the queues")
	f.expect(f.Plan("-destroy"), 1, "No member would stay", `"archive"`)
	if wide() {
		f.variables.Consent = threeHosts
		f.save()
		f.Apply()
		f.expect(f.Destroy(), 0, "Consent gives up data")
		equal(t, "the machines", strings.Join(machineIDs(f.known), ""), "")
	}
}

func TestNewImageInOtherShapes(t *testing.T) {
	needs(t, "WIDE")
	t.Run("five machines, for_each, Terraform 1.5 and Mnesia", func(t *testing.T) {
		f := newFleet(t, lab.Spec{Version: mnesia}, "mq1", "mq2", "mq3", "mq4", "mq5")
		f.CLI = filepath.Join(lab.Tool(t, "terraform", "1.5.7"), "terraform")
		f.withForEach()
		f.formAndRoll()
	})
	t.Run("for_each, where a Delete joins the new machine", func(t *testing.T) {
		f := newFleet(t, lab.Spec{}, threeHosts...)
		f.withForEach()
		f.formAndRoll()
		equal(t, "the machines that a Delete joined", f.timesLogged("record that the new machine"), 2)
	})
	t.Run("OpenTofu, over SSH with new host keys", func(t *testing.T) {
		f := newFleet(t, lab.Spec{Layout: lab.Package}, threeHosts...)
		f.CLI = filepath.Join(lab.Tool(t, "opentofu", "1.11.5"), "tofu")
		ports := ""
		for _, node := range f.declared {
			ports += fmt.Sprintf("%s = %d, ", node.Host, node.SSH().Port)
		}
		f.patch("main.tf", "{ docker = { container = container } }", `{ ssh = { host = "127.0.0.1", port = { `+ports+`}[host] } }`)
		f.patch("node/main.tf", "docker      = { container = var.container }", `ssh = var.peers["rabbit@${var.host}"].ssh`)
		f.patch("node/variables.tf", "docker = object({ container = string })", "ssh = object({ host = string, port = number })")
		f.writeFile("provider.tf", fmt.Sprintf(`provider "rabbitmq" {
  ssh = { user = "ops", private_key = file(%q), host_key_checking = "accept-new" }
}`, f.KeyFile))
		f.formAndRoll()
		f.omits(f.quiet(), "Warning")
	})
	t.Run("new names, with create_before_destroy on the machines", func(t *testing.T) {
		f := newFleet(t, lab.Spec{}, threeHosts...)
		f.patch("node/main.tf", "  triggers_replace =", "  lifecycle { create_before_destroy = true }\n  triggers_replace =")
		next := f.reserve("mq4", "mq5", "mq6")
		f.Apply()
		id := f.cluster().ID
		f.startClients()
		old := f.declared
		f.rename(next)
		f.expect(f.Plan(), 2)
		f.expect(f.Run("apply", lab.PlanFile), 0)
		// Terraform runs no provisioner when it destroys under create_before_destroy.
		for _, node := range old {
			equal(t, "whether "+node.Name+" runs", node.Running(), false)
			node.Remove()
		}
		f.settled()
		equal(t, "the cluster's ID", f.cluster().ID, id)
		f.expectReplicas(3, "orders", "events")
		f.verifyClients()
	})
	t.Run("Terragrunt units, from 3.13 to 4.2", func(t *testing.T) {
		f := newFleet(t, lab.Spec{Version: mnesia}, threeHosts...)
		f.Env = append(f.Env, "TG_TF_PATH="+f.CLI, "TG_WORKING_DIR="+filepath.Join(f.Dir, "terragrunt"))
		terragrunt := filepath.Join(lab.Tool(t, "terragrunt", "1.0.6"), "terragrunt")
		runAll := func(args ...string) {
			f.expect(f.Exec(terragrunt, append([]string{"run", "--all", "--non-interactive", "--no-color", "--"}, args...)...), 0)
		}
		runAll("apply")
		f.startClients()
		before := machineIDs(f.known)
		f.spec.Version = khepri
		f.newImage()
		runAll("plan", "-out="+lab.PlanFile)
		runAll("apply", lab.PlanFile)
		equal(t, "the number of old machines", f.surviving(before), 0)
		runAll("plan", "-detailed-exitcode")
		f.expectReplicas(3, "orders", "events")
		f.verifyClients()
	})
}

func TestKeptVolumes(t *testing.T) {
	needs(t, "WIDE")
	f := newFleet(t, lab.Spec{}, threeHosts...)
	for _, node := range f.declared {
		f.variables.Volumes[node.Host] = node.Container
	}
	f.save()
	f.Apply()
	f.startClients()
	f.newImage()
	f.roll()
	equal(t, "the number of steps that moved or reset anything", f.timesLogged("move from")+f.timesLogged("forget"), 0)
	f.verifyClients()

	f.scene("a machine does not mount its volume")
	before := machineIDs(f.known)
	f.withTimeouts("45s")
	f.patch("node/main.tf", "compact([var.volume, ", "compact([")
	f.newImage()
	f.expect(f.TryApply(), 1, "Node came back without its data")
	equal(t, "the number of old machines", f.surviving(before), 2)
}

// Each episode leaves a whole cluster, so they share one, and its clients.
func TestARollThatStops(t *testing.T) {
	needs(t, "WIDE")
	f := newFleet(t, lab.Spec{}, threeHosts...)
	f.withTimeouts("50s")
	f.Apply()
	f.startClients()
	before := machineIDs(f.known)

	f.scene("a member stops after the plan")
	f.newImage()
	f.expect(f.Plan("-target=module.mq1"), 2)
	f.declared[2].Stop()
	f.expect(f.Run("apply", lab.PlanFile), 1, "rabbit@mq1 keeps its machine")
	equal(t, "the number of old machines", f.surviving(before), 3)
	f.declared[2].Boot()
	f.declared[2].AwaitBoot()

	f.scene("the new machine never boots")
	f.patch("node/main.tf", "var.run_options,", `var.run_options, ["--entrypoint", "false"],`)
	f.expect(f.TryApply(), 1, "Another machine is being replaced")
	equal(t, "the number of old machines", f.surviving(before), 2)
	f.patch("node/main.tf", ` ["--entrypoint", "false"],`, "")

	f.scene("the next apply is killed as it moves queues, and the one after it finishes")
	f.newImage()
	moves := f.timesLogged("move from")
	apply := f.StartApply()
	f.awaitDuring(apply, "it moves queues", func() bool { return f.timesLogged("move from") > moves })
	apply.Kill()
	f.Apply("-lock=false")
	equal(t, "the number of old machines", f.surviving(before), 0)
	f.settled()
	f.expectReplicas(3, "orders", "events")
	f.verifyClients()

	f.scene("a machine is dead, and was home to a queue")
	before = machineIDs(f.known)
	f.declared[1].Declare("doomed", lab.Classic, nil)
	traffic := f.traffic(f.known...)
	f.declared[1].Remove()
	f.newImage()
	f.refused("Queues would be lost with the node", `"doomed"`)
	f.variables.Consent = []string{"mq2"}
	f.save()
	f.roll("Consent gives up data")
	f.expectReplicas(3, "orders", "events")
	equal(t, "whether the dead machine is new", slices.Contains(before, f.declared[1].MachineID()), false)
	traffic.Stop()
	traffic.Follow(f.known, "events", lab.Stream).Verify()
}

func TestAShapeThatStalls(t *testing.T) {
	needs(t, "WIDE")
	f := newFleet(t, lab.Spec{}, threeHosts...)
	f.withTimeouts("40s")
	// for_each goes on the module's two resources, which become the root.
	f.writeFile("main.tf", strings.NewReplacer(
		`"machine" {`, "\"machine\" {\n  for_each = toset(var.hosts)", `"this" {`, "\"this\" {\n  for_each = toset(var.hosts)",
		"var.container", `"${var.network}-${each.key}"`, "var.host", "each.key", "volume_id   = var.volume", "", "var.volume", `""`,
		"var.run_options", "var.run_options[each.key]", "machine.id", "machine[each.key].id", "var.allow_data_loss", "false",
		"var.peers", `{ for host in var.hosts : "rabbit@${host}" => { docker = { container = "${var.network}-${host}" } } }`,
	).Replace(strings.Split(f.read("node/main.tf"), "output ")[0]))
	f.Apply()
	f.startClients()
	before := machineIDs(f.known)
	f.newImage()
	f.expect(f.TryApply(), 1, "Another machine is being replaced", "-target")
	equal(t, "the number of old machines", f.surviving(before), 3)

	f.scene("the way out")
	for range f.declared {
		next := slices.IndexFunc(f.declared, func(node *lab.Node) bool { return !node.Running() })
		if next < 0 {
			next = slices.IndexFunc(f.declared, func(node *lab.Node) bool { return slices.Contains(before, node.MachineID()) })
		}
		host := f.declared[next].Host
		f.Apply(fmt.Sprintf("-target=terraform_data.machine[%q]", host), fmt.Sprintf("-target=rabbitmq_node_membership.this[%q]", host))
	}
	equal(t, "the number of old machines", f.surviving(before), 0)
	f.settled()
	f.verifyClients()
}
