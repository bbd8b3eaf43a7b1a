//! Finds an adapter, and keeps the first error of its device.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail};
use wgpu::{Adapter, Device, Instance, Queue, Surface};

const NO_ADAPTER: &str = "there is no GPU adapter to draw with. Install your GPU's Vulkan driver, or a \
    software one such as Debian's mesa-vulkan-drivers, or run without --window and --screenshot";

pub struct Gpu {
    pub adapter: Adapter,
    pub device: Device,
    pub queue: Queue,
    failure: Arc<OnceLock<String>>,
}

impl Gpu {
    /// It obeys wgpu's environment variables, such as `WGPU_BACKEND`.
    pub fn instance() -> Instance {
        Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env())
    }

    pub fn new(instance: &Instance, surface: Option<&Surface>) -> Result<Self> {
        let adapter =
            pollster::block_on(
                instance.request_adapter(&wgpu::RequestAdapterOptions {
                    power_preference: wgpu::PowerPreference::from_env()
                        .unwrap_or(wgpu::PowerPreference::HighPerformance),
                    compatible_surface: surface,
                    ..Default::default()
                }),
            );
        let adapter = adapter.ok().context(NO_ADAPTER)?;
        let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            // A large crowd's matrices need the largest buffer that there is.
            required_limits: adapter.limits(),
            ..Default::default()
        }))
        .with_context(|| format!("cannot use the GPU adapter {}", adapter.get_info().name))?;

        // By default wgpu panics on an error, which would lose the run's results.
        let failure = Arc::<OnceLock<String>>::default();
        let (error, lost) = (failure.clone(), failure.clone());
        device.on_uncaptured_error(Arc::new(move |cause| _ = error.set(cause.to_string())));
        device.set_device_lost_callback(move |_, why| _ = lost.set(format!("it was lost: {why}")));
        Ok(Self {
            adapter,
            device,
            queue,
            failure,
        })
    }

    /// Returns the device's first error, if it has had one.
    pub fn check(&self) -> Result<()> {
        if let Some(failure) = self.failure.get() {
            let words: Vec<_> = failure.split_whitespace().collect();
            bail!("the GPU failed: {}", words.join(" "));
        }
        Ok(())
    }
}
