package main

import (
	"crypto/tls"
	"flag"
	"fmt"
	"strings"
)

// groupNames maps each group to its IANA name, because Go has different names for the NIST curves.
var groupNames = map[tls.CurveID]string{
	tls.X25519MLKEM768:     "X25519MLKEM768",
	tls.SecP256r1MLKEM768:  "SecP256r1MLKEM768",
	tls.SecP384r1MLKEM1024: "SecP384r1MLKEM1024",
	tls.X25519:             "X25519",
	tls.CurveP256:          "secp256r1",
	tls.CurveP384:          "secp384r1",
}

// configWithGroups adds --groups to flags, and returns a TLS configuration whose groups are set
// when the flags are parsed.
func configWithGroups(flags *flag.FlagSet) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS13}
	flags.Func("groups", "IANA names, separated by , or : (default Go's)", func(list string) error {
		for name := range strings.SplitSeq(strings.ReplaceAll(list, ":", ","), ",") {
			group, err := groupNamed(name)
			if err != nil {
				return err
			}
			config.CurvePreferences = append(config.CurvePreferences, group)
		}
		return nil
	})
	return config
}

func groupNamed(name string) (tls.CurveID, error) {
	for group, known := range groupNames {
		if strings.EqualFold(name, known) {
			return group, nil
		}
	}
	return 0, fmt.Errorf("Go has no group %q", name)
}
