// Package private tests an observatory of a company's own servers: credentials on the schedule, and a config file.
package private
