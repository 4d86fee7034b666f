package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// These are the indexes of fields in a line of /etc/passwd.
const (
	passwdUID  = 2
	passwdHome = 5
)

// writePasswd writes a copy of /etc/passwd in which the current user has another home directory.
func writePasswd(file, home string) error {
	system, _ := os.ReadFile("/etc/passwd") // Some containers have no such file.
	return os.WriteFile(file, []byte(withHome(string(system), os.Getuid(), os.Getgid(), home)), 0o600)
}

// withHome sets the home directory of a user. It adds a user who is missing, such as one from a directory service.
func withHome(passwd string, uid, gid int, home string) string {
	if strings.ContainsAny(home, ":\n") {
		return passwd // The format cannot hold such a path.
	}
	var out strings.Builder
	found := false
	for line := range strings.Lines(passwd) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), ":")
		if len(fields) > passwdHome && fields[passwdUID] == strconv.Itoa(uid) {
			fields[passwdHome], found = home, true
		}
		out.WriteString(strings.Join(fields, ":") + "\n")
	}
	if !found {
		fmt.Fprintf(&out, "user:x:%d:%d::%s:/bin/sh\n", uid, gid, home)
	}
	return out.String()
}
