package process

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// gpuVariables returns the variables that give a slot its entry of gpus.
//
// They don't nest: a child's list replaces its parent's. So where the environment already has a list, as from
// a cluster's scheduler, an entry counts within that list. On ROCm, HIP's variable comes before CUDA's.
func gpuVariables(environ, gpus []string, slot int) ([]string, error) {
	if slot < 0 || slot >= len(gpus) {
		return nil, fmt.Errorf("slot %d has no entry in gpus %q: run fewer trials in parallel, or repeat an entry to share that GPU", slot, gpus)
	}
	variable := "HIP_VISIBLE_DEVICES"
	list, limited := lookup(environ, variable)
	if !limited {
		variable = "CUDA_VISIBLE_DEVICES"
		if list, limited = lookup(environ, variable); !limited {
			return []string{variable + "=" + gpus[slot]}, nil
		}
	}
	given, wanted := devices(list), devices(strings.Join(gpus, ","))
	isIndex := func(device string) bool {
		i, err := strconv.Atoi(device)
		return err == nil && 0 <= i && i < len(given)
	}
	stray := slices.IndexFunc(wanted, func(device string) bool { return !isIndex(device) })
	own := devices(gpus[slot])
	switch {
	case stray < 0:
		for i, device := range own {
			index, _ := strconv.Atoi(device)
			own[i] = given[index]
		}
	case slices.ContainsFunc(wanted, func(device string) bool { return !slices.Contains(given, device) }): // else they are its very names
		return nil, fmt.Errorf("gpus has %q, but this process was given only %d GPUs (%s=%s), among which gpus counts from 0",
			wanted[stray], len(given), variable, list)
	}
	value := "=" + strings.Join(own, ",")
	return slices.Compact([]string{variable + value, "CUDA_VISIBLE_DEVICES" + value}), nil
}

func devices(list string) []string {
	return slices.DeleteFunc(strings.Split(strings.ReplaceAll(list, " ", ""), ","), func(device string) bool { return device == "" || device == "-1" })
}
