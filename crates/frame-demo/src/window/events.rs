//! The window: its events, its keys and its pace.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use glam::{UVec2, Vec2, Vec3};
use wgpu::{CurrentSurfaceTexture, Instance, Surface, SurfaceConfiguration, TextureFormat};
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::{KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::keyboard::{KeyCode, PhysicalKey};
use winit::window::{Window, WindowId};

use super::gpu::Gpu;
use super::screenshot::SIZE;
use super::{Renderer, Session};
use crate::engine::memory::Mode;
use crate::game::world::STEP;

const NO_DISPLAY: &str = "there is no display to open a window on. Run it from a desktop, where DISPLAY \
    or WAYLAND_DISPLAY is set, or use --screenshot FILE.png, which needs none";
const NO_LIBRARY: &str =
    "a library that windows need is missing. On Debian, install libxkbcommon-x11-0";

const MODE_KEYS: [KeyCode; 4] = [
    KeyCode::Digit1,
    KeyCode::Digit2,
    KeyCode::Digit3,
    KeyCode::Digit4,
];

/// A connection to the desktop, with no window yet.
pub struct Display(EventLoop<()>);

impl Display {
    pub fn connect() -> Result<Self> {
        // winit panics if it finds a display but not the keyboard's library.
        let events = std::panic::catch_unwind(EventLoop::new).map_err(|_| anyhow!(NO_LIBRARY))?;
        Ok(Self(events.ok().context(NO_DISPLAY)?))
    }

    /// Shows the session until the window is closed, `frames` have run, or `interrupted` is set.
    /// `fps` is the most frames a second, or 0 for real time.
    pub fn run(
        self,
        session: &mut Session,
        frames: Option<usize>,
        fps: f64,
        interrupted: &AtomicBool,
    ) -> Result<Renderer> {
        let mut viewer = Viewer {
            session,
            frames,
            interrupted,
            period: Duration::try_from_secs_f64(fps.recip())
                .unwrap_or(Duration::from_secs_f32(STEP)),
            last_tick: Instant::now(),
            next_tick: Instant::now(),
            held: HashSet::new(),
            screen: None,
            failure: None,
        };
        self.0.run_app(&mut viewer).context("the display failed")?;
        match viewer.failure {
            Some(failure) => Err(failure),
            None => Ok(viewer.screen.context("the window never opened")?.renderer),
        }
    }
}

struct Viewer<'a> {
    session: &'a mut Session,
    frames: Option<usize>,
    interrupted: &'a AtomicBool,
    period: Duration,
    last_tick: Instant,
    next_tick: Instant,
    held: HashSet<KeyCode>,
    screen: Option<Screen>,
    failure: Option<anyhow::Error>,
}

impl Viewer<'_> {
    fn end_if_failed(&mut self, events: &ActiveEventLoop, outcome: Result<()>) {
        if let Err(failure) = outcome {
            self.failure.get_or_insert(failure);
            events.exit();
        }
    }

    /// Keys go by their place on the keyboard, so that W, A, S and D stay together in any layout.
    fn key(&mut self, events: &ActiveEventLoop, event: &KeyEvent) {
        let PhysicalKey::Code(key) = event.physical_key else {
            return;
        };
        if !event.state.is_pressed() {
            // A tap that falls between two slow frames still moves the camera.
            self.fly(self.last_tick.elapsed());
            self.held.remove(&key);
        } else if self.held.insert(key) {
            match key {
                KeyCode::Space => self.session.is_paused ^= true,
                KeyCode::KeyC => self.session.view.follow_game(),
                KeyCode::Escape => events.exit(),
                _ => {
                    let chosen = MODE_KEYS
                        .into_iter()
                        .zip(Mode::ALL)
                        .find(|&(own, _)| own == key);
                    self.session.mode = chosen.map_or(self.session.mode, |(_, mode)| mode);
                }
            }
        }
    }

    fn fly(&mut self, elapsed: Duration) {
        use KeyCode::{
            ArrowDown, ArrowLeft, ArrowRight, ArrowUp, KeyA, KeyD, KeyE, KeyQ, KeyS, KeyW,
        };
        self.last_tick = Instant::now();
        let seconds = elapsed.as_secs_f32().min(0.25);
        let held = |key| f32::from(self.held.contains(&key)) * seconds;
        let axis = |less, more| held(more) - held(less);
        let motion = Vec3::new(axis(KeyA, KeyD), axis(KeyQ, KeyE), axis(KeyS, KeyW));
        let turn = Vec2::new(axis(ArrowLeft, ArrowRight), axis(ArrowDown, ArrowUp));
        let Session {
            view, app, frames, ..
        } = &mut *self.session;
        // Before the first frame, the game's camera looks nowhere.
        if *frames > 0 {
            view.fly(app.world().resource(), motion, turn);
        }
    }

    /// The game runs here and not on a redraw, so it goes on while the window is hidden.
    fn tick(&mut self) -> Result<()> {
        // A late frame is not made up for, so a slow adapter shows the game in slow motion.
        self.next_tick = (self.next_tick + self.period).max(Instant::now());
        self.fly(self.last_tick.elapsed());
        if !self.session.is_paused {
            self.session.step()?;
        }
        if let Some(screen) = self.screen.as_ref().filter(|screen| !screen.is_hidden) {
            screen.window.request_redraw();
        }
        Ok(())
    }
}

impl ApplicationHandler for Viewer<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.screen.is_none() {
            let opened = Screen::open(events).map(|screen| self.screen = Some(screen));
            self.end_if_failed(events, opened);
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(screen) = &mut self.screen else {
            return;
        };
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => events.exit(),
            WindowEvent::Occluded(is_hidden) => screen.is_hidden = is_hidden,
            WindowEvent::Focused(false) => self.held.clear(),
            WindowEvent::KeyboardInput {
                event,
                is_synthetic: false,
                ..
            } => self.key(events, &event),
            WindowEvent::RedrawRequested if self.session.frames > 0 && !events.exiting() => {
                let drawn = screen.draw(self.session);
                self.end_if_failed(events, drawn);
            }
            _ => {}
        }
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        if self.interrupted.load(Relaxed) || Some(self.session.frames) == self.frames {
            events.exit();
        }
        if !events.exiting() && self.screen.is_some() && Instant::now() >= self.next_tick {
            let ticked = self.tick();
            self.end_if_failed(events, ticked);
        }
        events.set_control_flow(ControlFlow::WaitUntil(self.next_tick));
    }
}

/// An open window, and what draws on it.
struct Screen {
    renderer: Renderer,
    surface: Surface<'static>,
    instance: Instance,
    window: Arc<Window>,
    config: SurfaceConfiguration,
    is_configured: bool,
    is_hidden: bool,
}

impl Screen {
    fn open(events: &ActiveEventLoop) -> Result<Self> {
        let attributes = Window::default_attributes()
            .with_title("frame-demo")
            .with_inner_size(LogicalSize::new(SIZE.x, SIZE.y));
        let window = Arc::new(
            events
                .create_window(attributes)
                .context("cannot open a window")?,
        );
        let instance = Gpu::instance();
        // With no driver there is no surface either, and the missing adapter is the better message.
        let surface = instance.create_surface(window.clone());
        let gpu = Gpu::new(&instance, surface.as_ref().ok())?;
        let surface = surface.context("cannot draw on the window")?;

        let formats = surface.get_capabilities(&gpu.adapter).formats;
        let format = [TextureFormat::Bgra8Unorm, TextureFormat::Rgba8Unorm]
            .into_iter()
            .find(|format| formats.contains(format));
        let (format, config) = format
            .zip(surface.get_default_config(&gpu.adapter, SIZE.x, SIZE.y))
            .context("the window has no 8-bit colour format")?;
        // Multisampling is too slow on a software adapter.
        let samples = if gpu.adapter.get_info().device_type == wgpu::DeviceType::Cpu {
            1
        } else {
            4
        };
        Ok(Self {
            renderer: Renderer::new(gpu, format, SIZE, samples)?,
            config: SurfaceConfiguration {
                format,
                present_mode: wgpu::PresentMode::AutoVsync,
                ..config
            },
            surface,
            instance,
            window,
            is_configured: false,
            is_hidden: false,
        })
    }

    fn draw(&mut self, session: &mut Session) -> Result<()> {
        let (renderer, size) = (&mut self.renderer, self.window.inner_size());
        let largest = renderer.gpu.device.limits().max_texture_dimension_2d;
        let size = UVec2::new(size.width, size.height).min(UVec2::splat(largest));
        // On Windows, a minimised window has no size.
        if size.min_element() == 0 {
            return Ok(());
        }
        renderer.scale = self.window.scale_factor() as f32;
        if !self.is_configured || size != renderer.size {
            renderer.size = size;
            (self.config.width, self.config.height) = size.into();
            self.surface.configure(&renderer.gpu.device, &self.config);
            renderer.gpu.check()?;
        }
        let next = self.surface.get_current_texture();
        self.is_configured = matches!(
            next,
            CurrentSurfaceTexture::Success(_)
                | CurrentSurfaceTexture::Timeout
                | CurrentSurfaceTexture::Occluded
        );
        match next {
            CurrentSurfaceTexture::Success(next) | CurrentSurfaceTexture::Suboptimal(next) => {
                renderer.draw(session, &next.texture)?;
                self.window.pre_present_notify();
                renderer.gpu.queue.present(next);
            }
            CurrentSurfaceTexture::Lost => {
                let surface = self.instance.create_surface(self.window.clone());
                self.surface = surface.context("cannot draw on the window any more")?;
            }
            _ => {}
        }
        renderer.gpu.check()
    }
}
