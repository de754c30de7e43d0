//! What every Berth host needs: reading input, asking the policy and checking its answer.
