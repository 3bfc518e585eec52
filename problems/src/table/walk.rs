//! Reads a table's cells in the order of another table, a block at a time.
//!
//! Innermost domains are often of two to five values, too short for a loop to pay. So the trailing
//! dimensions are taken together as one block, and each block comes as a plain slice that the
//! caller can process with vector instructions.

use smallvec::SmallVec;

/// The most cells in a block of several dimensions: three such blocks fit in a first-level cache.
pub(super) const BLOCK_CELLS: usize = 1024;

/// One dimension of the order being walked.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub size: usize,
    /// The distance between neighbours along it in the source; 0 if the source lacks this variable.
    pub stride: usize,
}

pub(super) type Axes = SmallVec<[Axis; 16]>;

/// Counts through the positions of some axes, the last fastest.
struct Odometer {
    axes: Axes,
    digits: SmallVec<[usize; 16]>,
    offset: usize,
}

impl Odometer {
    fn new(axes: &[Axis]) -> Self {
        Self { axes: axes.into(), digits: SmallVec::from_elem(0, axes.len()), offset: 0 }
    }

    /// The current position's offset. Moves on, wrapping round after the last.
    fn take(&mut self) -> usize {
        let current = self.offset;
        for (axis, digit) in self.axes.iter().zip(&mut self.digits).rev() {
            *digit += 1;
            self.offset += axis.stride;
            if *digit < axis.size {
                break;
            }
            *digit = 0;
            self.offset -= axis.stride * axis.size;
        }
        current
    }
}

/// Where a block's cells lie in the source, from the block's start.
enum Layout {
    Adjacent,
    Spaced(usize),
    Scattered(Vec<usize>),
}

impl Layout {
    fn of(axes: &[Axis], cells: usize) -> Self {
        let moving = || axes.iter().filter(|axis| axis.size > 1);
        let evenly_spaced =
            moving().zip(moving().skip(1)).all(|(a, b)| a.stride == b.stride * b.size);
        match moving().next_back().map_or(1, |axis| axis.stride) {
            1 if evenly_spaced => Self::Adjacent,
            stride if evenly_spaced => Self::Spaced(stride),
            _ => {
                let mut offsets = Vec::with_capacity(cells);
                offsets.push(0);
                for axis in axes.iter().rev() {
                    let inner = offsets.len();
                    for digit in 1..axis.size {
                        offsets.extend_from_within(..inner);
                        offsets[digit * inner..]
                            .iter_mut()
                            .for_each(|it| *it += digit * axis.stride);
                    }
                }
                Self::Scattered(offsets)
            }
        }
    }
}

/// Walks of axes with the same sizes give blocks of the same length, whatever their strides.
pub(super) struct Walk<'t> {
    source: &'t [f64],
    starts: Odometer,
    layout: Layout,
    block_cells: usize,
    blocks: usize,
    gathered: Vec<f64>,
    gathered_from: Option<usize>,
}

impl<'t> Walk<'t> {
    /// The product of the axes' sizes must fit in memory.
    pub fn new(source: &'t [f64], axes: &[Axis]) -> Self {
        let (mut split, mut block_cells) = (axes.len(), 1);
        while split > 0 && (block_cells == 1 || block_cells * axes[split - 1].size <= BLOCK_CELLS) {
            split -= 1;
            block_cells *= axes[split].size;
        }
        let (outer, inner) = axes.split_at(split);
        Self {
            source,
            starts: Odometer::new(outer),
            layout: Layout::of(inner, block_cells),
            block_cells,
            blocks: outer.iter().map(|axis| axis.size).product(),
            gathered: Vec::new(),
            gathered_from: None,
        }
    }

    pub fn blocks(&self) -> usize {
        self.blocks
    }

    pub fn next_block(&mut self) -> &[f64] {
        let start = self.starts.take();
        let source = &self.source[start..];
        match &self.layout {
            Layout::Adjacent => return &source[..self.block_cells],
            // A small table joined to a large one gives the same block many times over.
            _ if self.gathered_from == Some(start) => {}
            Layout::Spaced(stride) => {
                self.gathered.clear();
                self.gathered.extend((0..self.block_cells).map(|index| source[index * stride]));
            }
            Layout::Scattered(offsets) => {
                self.gathered.clear();
                self.gathered.extend(offsets.iter().map(|&offset| source[offset]));
            }
        }
        self.gathered_from = Some(start);
        &self.gathered
    }
}
