"""The store: every table, query and state change. Private to casemill."""
