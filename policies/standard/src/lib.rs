//! The policy that Berth ships with: the library's own behaviour, unchanged.

berth_guest::export_policy!(berth_guest::Standard);
