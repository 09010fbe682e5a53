// Package address tells public network addresses from private ones.
package address

import "net/netip"

// IsPublic reports whether address belongs to the internet at large, rather than
// to this machine, its network or its cloud.
func IsPublic(address netip.Addr) bool {
	address = address.WithZone("").Unmap()
	within := func(prefixes ...string) bool {
		for _, prefix := range prefixes {
			if netip.MustParsePrefix(prefix).Contains(address) {
				return true
			}
		}
		return false
	}
	switch raw := address.As16(); {
	case address.Is4():
		return address.IsGlobalUnicast() && !address.IsPrivate() && !within(
			"0.0.0.0/8",        // this network
			"100.64.0.0/10",    // carrier-grade NAT, and some clouds' metadata
			"168.63.129.16/32", // Azure's host agent
			"192.0.0.0/24",     // protocol assignments
			"198.18.0.0/15",    // benchmarks
			"240.0.0.0/4",      // reserved
		)
	case within("64:ff9b::/96"): // NAT64
		return IsPublic(netip.AddrFrom4([4]byte(raw[12:])))
	case within("2002::/16"): // 6to4
		return IsPublic(netip.AddrFrom4([4]byte(raw[2:6])))
	}
	return within("2000::/3") && !within("2001::/32") // Teredo tunnels to any IPv4 address
}
