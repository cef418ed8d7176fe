"""The pipeline: splitting, publishing, solving and aggregating. Private to casemill."""
