//! The policy that Berth ships with: the library's own behaviour, with the rules of its settings.

berth_guest::export_policy!(berth_guest::Rules);
