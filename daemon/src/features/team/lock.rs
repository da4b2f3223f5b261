//! Admits callers from one checkout of a project at a time, so that none has the memories changed
//! to another's files between its comparison and its answer.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::{OwnedRwLockReadGuard, RwLock};

use crate::store::team::TeamRow;
use crate::system::lock;

/// For each project, a lock around the root of the checkout that is admitted.
#[derive(Default)]
pub struct CheckoutLocks(Mutex<HashMap<String, Arc<RwLock<String>>>>);

/// Callers from other checkouts wait until this is dropped. Those from the same one do not.
pub struct CheckoutGuard {
    _root: OwnedRwLockReadGuard<String>,
}

impl CheckoutLocks {
    /// Waits until this checkout is admitted. Hold no connection and no other guard meanwhile:
    /// those who are waited for may need them.
    pub async fn take(&self, checkout: &TeamRow) -> CheckoutGuard {
        let lock = {
            let mut locks = lock(&self.0);
            locks.entry(checkout.project_id.clone()).or_default().clone()
        };
        let root = lock.clone().read_owned().await;
        if *root == checkout.root {
            return CheckoutGuard { _root: root };
        }
        drop(root);
        let mut root = lock.write_owned().await;
        root.clone_from(&checkout.root);
        CheckoutGuard { _root: root.downgrade() }
    }
}
