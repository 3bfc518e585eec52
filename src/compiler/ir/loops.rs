//! The loops of a function.

use super::{BlockId, Function};

pub struct Loop {
    pub head: BlockId,
    /// Those of the loops inside it too.
    pub blocks: Vec<BlockId>,
}

/// One for each block that a jump goes back to. Once a step can resume inside a loop, that may be
/// another block than the one that the text would call its head.
pub fn find(function: &Function) -> Vec<Loop> {
    let (order, predecessors) = (function.reverse_postorder(), function.predecessors());
    let mut rank = vec![0; function.blocks.len()];
    order.iter().enumerate().for_each(|(at, id)| rank[id.0] = at);
    let (mut loops, mut last_head) = (Vec::new(), vec![None; rank.len()]);
    for head in order {
        let is_later = |block: &&BlockId| rank[block.0] >= rank[head.0];
        let mut pending = Vec::from_iter(predecessors[head.0].iter().filter(is_later));
        let mut blocks = Vec::new();
        while let Some(&block) = pending.pop() {
            if last_head[block.0].replace(head) != Some(head) {
                blocks.push(block);
                pending.extend(predecessors[block.0].iter().filter(is_later));
            }
        }
        loops.extend((!blocks.is_empty()).then_some(Loop { head, blocks }));
    }
    loops
}

/// By block: how many loops it lies in.
pub fn depths(function: &Function) -> Vec<u32> {
    let mut depths = vec![0; function.blocks.len()];
    find(function).iter().flat_map(|it| &it.blocks).for_each(|block| depths[block.0] += 1);
    depths
}
