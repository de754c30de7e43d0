//! One instance of a policy, with its limits.

use wasmtime::component::{Instance, InstancePre};
use wasmtime::{ResourceLimiter, Store, StoreContextMut, Trap};

use crate::Fault;

/// CEL's parser needs this much at Kubernetes' nesting limit.
pub(crate) const GUEST_STACK: usize = 4 << 20;
/// Guest code runs on the calling thread's stack, and overflowing that one would abort the host.
const THREAD_STACK: usize = 4 * GUEST_STACK;
/// A minute or two of computing. However large the input, a policy that loops must not hold up its host for longer.
const MOST_FUEL: u64 = 300_000_000_000;
const TABLE_ENTRIES: usize = 1 << 20;
const TABLES: usize = 16;
const LONGEST_MESSAGE: usize = 1000;

/// What one call may use. They are a backstop, set well above what the standard policy needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// Roughly, Wasm instructions. Counting them, unlike a deadline, gives the same verdict on every machine.
    pub fuel: u64,
    /// Bytes of linear memory.
    pub memory: u64,
}

impl Limits {
    /// Enough for any small input.
    pub const BASE: Self = Self { fuel: 2_000_000_000, memory: 256 << 20 };

    /// Adds an allowance for each of `count` items of input.
    pub fn plus(self, count: usize, each: Self) -> Self {
        let grown = |base: u64, each: u64| base.saturating_add(each.saturating_mul(count as u64));
        Self { fuel: grown(self.fuel, each.fuel), memory: grown(self.memory, each.memory) }
    }
}

/// Counts an instance's memories together, so that several of them get no more than one.
pub(crate) struct Meter {
    memory_used: u64,
    memory_limit: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("memory limit")]
struct OverMemoryLimit;

impl ResourceLimiter for Meter {
    // An error stops the guest here. Were growth merely refused, its allocator would abort and look like any panic.
    fn memory_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.memory_used += desired.saturating_sub(current) as u64;
        if self.memory_used > self.memory_limit { Err(OverMemoryLimit.into()) } else { Ok(true) }
    }

    fn table_growing(&mut self, _current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        if desired > TABLE_ENTRIES { Err(OverMemoryLimit.into()) } else { Ok(true) }
    }

    fn tables(&self) -> usize {
        TABLES
    }
}

/// The function `runtime.abort`. Its error becomes the trap's cause.
pub(crate) fn abort(_store: StoreContextMut<Meter>, (message,): (String,)) -> wasmtime::Result<()> {
    let shown = message.chars().take(LONGEST_MESSAGE).map(|it| if it.is_control() { ' ' } else { it });
    Err(wasmtime::Error::msg(String::from_iter(shown)))
}

/// An instance. After a fault it is dead, since the guest may have stopped anywhere.
pub(crate) struct Sandbox {
    store: Store<Meter>,
    instance: Instance,
}

impl Sandbox {
    pub fn start(linked: &InstancePre<Meter>, limits: Limits) -> Result<Self, Fault> {
        let mut store = Store::new(linked.engine(), Meter { memory_used: 0, memory_limit: 0 });
        store.limiter(|meter| meter);
        let instance = run(&mut store, limits, |store| linked.instantiate(store))?;
        Ok(Self { store, instance })
    }

    /// Finds an interface's functions and checks their types.
    pub fn look_up<T>(
        &mut self,
        find: impl FnOnce(&mut Store<Meter>, &Instance) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        find(&mut self.store, &self.instance).map_err(|error| Fault::Unsupported(format!("{error:#}")))
    }

    pub fn call<T: Send>(
        &mut self,
        limits: Limits,
        call: impl FnOnce(&mut Store<Meter>) -> wasmtime::Result<T> + Send,
    ) -> Result<T, Fault> {
        run(&mut self.store, limits, call)
    }
}

fn run<T: Send>(
    store: &mut Store<Meter>,
    limits: Limits,
    guest: impl FnOnce(&mut Store<Meter>) -> wasmtime::Result<T> + Send,
) -> Result<T, Fault> {
    // Wasm addresses 4 GiB, and growth past that would fail without the meter being asked.
    let memory = limits.memory.min(u64::from(u32::MAX) - (64 << 20));
    let fuel = limits.fuel.min(MOST_FUEL);
    store.data_mut().memory_limit = memory;
    // An answer's lists may overlap in guest memory, so its size on the host needs a limit of its own.
    store.set_hostcall_fuel(usize::try_from(memory).unwrap_or(usize::MAX));
    let outcome = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("policy".into()).stack_size(THREAD_STACK);
        let running = thread.spawn_scoped(scope, || store.set_fuel(fuel).and_then(|()| guest(store)))?;
        running.join().unwrap_or_else(|_| Err(wasmtime::Error::msg("the call panicked")))
    });
    outcome.map_err(|error| match error.downcast_ref::<Trap>() {
        _ if error.is::<OverMemoryLimit>() => Fault::MemoryLimit(memory),
        Some(Trap::OutOfFuel) => Fault::ComputeLimit(fuel),
        Some(Trap::UnreachableCodeReached) => Fault::Trap("it panicked or ran an `unreachable` instruction".into()),
        _ => Fault::Trap(error.root_cause().to_string()),
    })
}
